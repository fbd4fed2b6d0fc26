"""A damaged file gives a sound object or a built-in error that names it, in little memory."""

import os
from random import Random

import pytest
from hypothesis import settings

import gblas as gb
from tests.io import memory, mutations

CASES = 4 * settings.default.max_examples


def opened(kind, folder, name, options):
    if kind == "saved":
        return gb.load(folder / name, **options)
    if kind == "parts":
        return gb.read_distributed(folder, ["cpu"]).to("cpu")
    if "vertices" in options:
        options = {"vertices": folder / options["vertices"]}
    return gb.read(folder / name, **options)


def check_sound(loaded):
    if not isinstance(loaded, gb.Graph):
        if max(loaded.shape) < 1000:
            for indices, size in zip(loaded.to_coo(), loaded.shape, strict=False):
                assert all(0 <= index < size for index in indices)
    elif loaded.num_vertices < 1000:
        assert len(set(loaded.labels.tolist())) == loaded.num_vertices
        for end in loaded._edges.ends:
            assert all(0 <= index < loaded.num_vertices for index in end)


def check_memory(peaks, folder, message=""):
    if "the Parquet file is corrupt" in message:
        # pyarrow reserves what a page's header declares. It must not touch that memory.
        del peaks["Arrow"]
    assert max(peaks.values()) < memory.CAP, f"the files in {folder} take {peaks}"


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning:tests.io.mutations")
@pytest.mark.parametrize(
    "kind", ["text", "compressed", "vertices", "parts", "parquet", "npz", "saved"]
)
def test_damaged_files(monkeypatch, tmp_path, measured, kind):
    monkeypatch.setenv("GBLAS_DEVICE", "cpu")
    for seed in range(CASES):
        files, options = getattr(mutations, kind)(Random(seed))
        (folder := tmp_path / str(seed)).mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        try:
            with measured() as peaks:
                loaded = opened(kind, folder, next(iter(files)), options)
        except Exception as error:
            is_built_in = type(error) in (ValueError, TypeError, KeyError, IndexError)
            if not (is_built_in and f"{seed}{os.sep}" in str(error)):
                error.add_note(f"the files are in {folder}")
                raise
            check_memory(peaks, folder, str(error))
        else:
            check_memory(peaks, folder)
            check_sound(loaded)
