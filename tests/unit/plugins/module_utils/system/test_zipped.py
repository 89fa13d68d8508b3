import zipfile
from zipimport import zipimporter

from ansible_collections.gpuhost.opencl.plugins.module_utils.system.zipped import Importer


def test_it_names_files_as_the_standard_library_does_and_compiles_nothing_for_that(tmp_path):
    with zipfile.ZipFile(tmp_path / "payload.zip", "w") as payload:
        for name, source in {"a/b/__init__.py": "", "a/c.py": "", "a/broken.py": "("}.items():
            payload.writestr(name, source)
    ours, theirs = Importer(f"{tmp_path}/payload.zip/a"), zipimporter(f"{tmp_path}/payload.zip/a")
    assert [ours.get_filename(name) for name in ("a.b", "a.c")] == [
        theirs.get_filename(name) for name in ("a.b", "a.c")
    ]
    assert ours.get_filename("a.broken").endswith("/a/broken.py")
