"""Prometheus's text format, for the report and the guard."""

from __future__ import annotations

from dataclasses import dataclass, field

ON_GPU_HELP = "Whether it holds a GPU, and nothing of it was seen on the CPU."
CORES_HELP = "The CPU cores that it keeps busy, by stage."
MISPLACED_HELP = "Those of its CPU cores that do work which was meant for a GPU."
"""The guard and the report both have these metrics, and node_exporter drops one whose help differs between files."""
_ESCAPES = {ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n"}


@dataclass
class Gauge:
    name: str
    help: str
    _samples: dict[str, float] = field(default_factory=dict)

    def add(self, value: float, /, **labels: object) -> None:
        """Samples with the same labels are summed, since a repeated series would make Prometheus drop the file."""
        pairs = ",".join(f'{name}="{str(text).translate(_ESCAPES)}"' for name, text in labels.items())
        key = f"{{{pairs}}}" if pairs else ""
        self._samples[key] = round(self._samples.get(key, 0) + value, 6)

    def __str__(self) -> str:
        lines = [f"# HELP {self.name} {self.help}", f"# TYPE {self.name} gauge"]
        lines += [f"{self.name}{labels} {value}" for labels, value in self._samples.items()]
        return "\n".join(lines) + "\n" if self._samples else ""
