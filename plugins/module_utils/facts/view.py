"""One look at a host, through one pair of eyes.

Ansible sends source, and compiling it takes half as long as a GPU's probes. So this file and gathering.py import at the
top only what starts the probes, and the rest while those run.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Iterable, Sequence

from ..child import jobs
from ..errors import Refusal
from ..model import codec
from ..model.finding import Finding, status, worst_first
from ..model.snapshot import CUDA, Observer, Snapshot, Unchecked
from ..model.workload import DECODE
from ..observe import c_library, cuda, probing, vantage
from ..subject import finding
from ..subject.subject import Subject
from ..vendors import planning

if TYPE_CHECKING:
    from ..model.facts import Facts
    from ..model.need import Need

_ROUNDS, _SURVEY_SECONDS = 10, 120
"""Bounds on the whole look: more rounds of probes than the limit on registrations allows, and the host's own tools."""
_CUDA_UNASKED = Unchecked(CUDA, "Root does not load a libcuda.so.1 that others can change. Look as the service's user.")


@dataclass(frozen=True)
class View:
    requested: Sequence[str]
    timeout: float
    subject: Subject = field(default_factory=finding.account)
    pid: int | None = None
    """Which of the subject's processes is meant."""
    programs: Sequence[str] = ()
    video: Sequence[str] | None = None
    """The video stages that are expected. With None, no video driver is loaded."""
    cuda: bool = False
    """Whether to ask CUDA for its GPUs."""
    alike: Sequence[Subject] = ()
    """Running ones that are known to have the same view. What is seen is judged for each, in its own name."""

    @property
    def _patience(self) -> float:
        return _ROUNDS * self.timeout + _SURVEY_SECONDS

    def for_need(self, need: Need) -> View:
        """A service that uses no OpenCL is not held to the host's plan for it."""
        requested = self.requested if need.opencl else [planning.NONE]
        video = need.video_expected if need.video_stages else None
        return replace(self, requested=requested, video=video, cuda=need.asks_cuda)

    def _look(self) -> dict[str, Any]:
        with vantage.of(self.subject, self._patience, self.pid) as place:
            return self._move_to(place)

    def _move_to(self, place: vantage.Vantage) -> dict[str, Any]:
        if place.assume:
            from ..observe import host  # noqa: F401
            from . import layout  # noqa: F401  Once it has moved, Ansible's payload may be out of reach.
        try:
            return place.look(lambda: self._look_from(place), self._patience)
        except Refusal:
            if not (place.enclosed and place.enclosed.is_running()) or place.files_only:
                raise
        return self._move_to(place.reading_only("no probe can run under the security profiles that it has"))

    def _look_from(self, place: vantage.Vantage) -> Any:
        snapshot = self._of_enclosed(place) if place.enclosed else self._probed(place)
        from . import layout

        others = (replace(snapshot, observer=_as(each, snapshot.observer)) for each in self.alike)
        own, *alike = (codec.dump(layout.checked(each, self.requested)) for each in (snapshot, *others))
        return {**own, "alike": alike}

    def _probed(self, place: vantage.Vantage) -> Snapshot:
        offered = cuda.gpus(place, self.timeout) if self.cuda else None
        targets = replace(probing.targets(place), video_expected=self.video or (), cuda_gpus=offered)
        if self.cuda and self.video is not None and targets.gpus and not (self.video or offered):
            targets = replace(targets, video_expected=[DECODE])  # With neither OpenCL nor CUDA, only that is left.
        probes = probing.Probes(targets, place.environment, self.timeout, True, self.video is not None)
        from ..observe import host
        from . import layout  # noqa: F401

        surveyed = host.completed(targets, place, self.programs)
        unasked = [_CUDA_UNASKED] if self.cuda and offered is None else []
        return host.probed(replace(surveyed, unchecked=[*surveyed.unchecked, *unasked]), probes)

    def _of_enclosed(self, place: vantage.Vantage) -> Snapshot:
        from ..observe import host

        because = place.files_only or c_library.mismatch()
        if not because:
            snapshot = self._probed(place)
            because = c_library.mismatch(snapshot)
        return host.unprobed(place, because) if because else snapshot

    def facts(self) -> Facts:
        return _loaded(self._look())

    def facts_from(self, place: vantage.Vantage) -> Facts:
        """For a caller that has worked out the place itself."""
        return _loaded(self._move_to(place))

    def facts_of_all(self) -> list[Facts]:
        """Its subject's, and then those of each that is alike."""
        seen = self._look()
        return [_loaded(each) for each in (seen, *seen["alike"])]

    def job(self) -> jobs.Job:
        """The same as a job, to run beside others. `result` reads its outcome."""
        return jobs.Job(lambda channel: channel.send(result=self._look()), self._patience + _SURVEY_SECONDS, grace=6)

    @staticmethod
    def result(outcome: jobs.Outcome) -> Facts:
        return _loaded(vantage.result(outcome))


def _as(subject: Subject, observer: Observer) -> Observer:
    return replace(
        observer, pid=subject.pids[0], unit=subject.service.name if subject.service else None, owner=subject.owner
    )


def _loaded(data: object) -> Facts:
    from ..model.facts import Facts

    try:
        return codec.load(Facts, data)
    except TypeError as error:
        raise Refusal(f"The look from there gave no facts: {error}.") from None


def extended(facts: Facts, findings: Iterable[Finding], unchecked: Iterable[Unchecked]) -> Facts:
    every, unseen = worst_first([*facts.findings, *findings]), list(dict.fromkeys([*facts.unchecked, *unchecked]))
    return replace(facts, findings=every, unchecked=unseen, status=status(every, unseen))


def merged(facts: Facts, other: Facts, prefix: str) -> Facts:
    """With what only the other view found."""
    added = [replace(each, message=prefix + each.message) for each in other.findings if each not in facts.findings]
    return extended(facts, added, other.unchecked)
