"""From a table's names to files: the right one, or none, or a question."""

import os

import pytest
from helpers import touch
from hypothesis import given
from hypothesis import strategies as st

from visword import DataError
from visword.data import load
from visword.data.sources.loading import load_splits


def found(folder, files, rows, name="labels.csv", header="file,label", **options):
    """Each row's file below the folder, or None."""
    touch(folder, *files.split())
    (folder / name).write_text("\n".join([header, *rows.split()]))
    paths = [path for part in load_splits(folder / name, **options).values() for path in part.images]
    return sorted(os.path.relpath(path, folder) if os.path.exists(path) else "?" for path in paths)


@pytest.mark.parametrize(
    ("files", "rows", "expected"),
    [
        ("a/cat/1.jpg a/dog/1.jpg", "/x/cat/1.jpg,u /x/dog/1.jpg,v", "a/cat/1.jpg a/dog/1.jpg"),
        ("cat/1.jpg dog/1.jpg", "1.jpg,cat 1.jpg,dog", "cat/1.jpg dog/1.jpg"),
        ("cat/1.jpg dog/2.jpg", "1.jpg,cat 2.jpg,cat", "cat/1.jpg dog/2.jpg"),
        (" ".join(f"{name}/1.jpg" for name in "abcdefghij"), "1,a 1,j", "a/1.jpg j/1.jpg"),
        ("images/1.jpg masks/1.png", "1,u", "images/1.jpg"),
        ("a/1.2.jpg a/1.jpg", "1.2,u", "a/1.2.jpg"),
        ("a/IMG.JPG a/b.jpg", "A/img.jpg,u a/B.jpg,v", "a/IMG.JPG a/b.jpg"),
        ("1/1.jpg", "1,u", "1/1.jpg"),
        # A missing file is not replaced by its namesake.
        ("cat/1.jpg dog/1.jpg dog/2.jpg", "cat/1.jpg,u cat/2.jpg,u", "? cat/1.jpg"),
        ("dog/1.jpg dog/2.jpg", "dog/1.jpg,v cat/2.jpg,u", "? dog/1.jpg"),
        ("a/cat/1.jpg a/dog/1.jpg a/dog/2.jpg", "/x/cat/1.jpg,u /x/cat/2.jpg,u", "? a/cat/1.jpg"),
        ("a/dog/1.jpg a/dog/2.jpg", "/x/dog/1.jpg,v /x/cat/1.jpg,u /x/cat/2.jpg,u", "? ? a/dog/1.jpg"),
        ("images/1.jpg masks/1.png masks/2.png", "1,u 2,v", "? images/1.jpg"),
        ("test/1.jpg", "train/1.jpg,u", "?"),
        ("a/1.png", "1.jpg,u", "?"),
    ],
)
def test_names_lead_to_the_right_files(tmp_path, files, rows, expected):
    assert found(tmp_path, files, rows) == expected.split()


def test_a_split_chooses_among_folders(tmp_path):
    files = "train_images/1.jpg test_images/1.jpg test_images/2.jpg"
    assert found(tmp_path, files, "1,u 2,v", "trainLabels.csv") == ["?", "train_images/1.jpg"]
    both = found(tmp_path, files, "1,u,train 1,v,test", header="id,label,split")
    assert both == ["test_images/1.jpg", "train_images/1.jpg"]


@pytest.mark.parametrize(
    ("files", "rows", "cause"),
    [
        ("a/1.jpg b/1.jpg", "1.jpg,u", "could be any of.*--images"),
        ("train/1.jpg test/1.jpg", "1,u", "could be any of"),
        ("a/1.jpg a/1.png", "1,u", "could be any of"),
        ("a/1.jpg", "/x/1.jpg,u /y/1.jpg,u", "both.*lead to"),
    ],
)
def test_a_doubt_is_refused(tmp_path, files, rows, cause):
    with pytest.raises(DataError, match=cause):
        found(tmp_path, files, rows)


def test_the_folder_can_be_given(tmp_path):
    assert found(tmp_path, "a/1.jpg b/1.jpg", "1.jpg,u", images=tmp_path / "b") == ["b/1.jpg"]
    assert found(tmp_path, "", f"{tmp_path}/a/1.jpg,u", images=tmp_path / "b") == ["b/1.jpg"]
    with pytest.raises(DataError, match="is not a folder"):
        found(tmp_path, "", "1.jpg,u", images=tmp_path / "c")


@given(
    files=st.sets(st.tuples(*[st.sampled_from("ab")] * 2, st.sampled_from("123")), min_size=1),
    start=st.sampled_from(["/home/kim/", "D:\\set\\", "s3://bucket/", "../"]),
)
def test_a_tree_that_has_moved_is_found_again(tmp_path_factory, files, start):
    folder = tmp_path_factory.mktemp("moved")
    names = ["/".join(parts) + ".png" for parts in files]
    paths = touch(folder / "now/here", *names)
    (folder / "t.csv").write_text("".join(f"{start}{name},is {name}!\n" for name in names))
    data = load(folder / "t.csv")
    assert dict(zip(data.images, data.labels, strict=True)) == {
        path: f"is {name}!" for path, name in zip(paths, names, strict=True)
    }


@pytest.mark.parametrize(
    ("files", "tables", "splits"),
    [
        ("1.jpg 2.jpg", {"notes.csv": "file,label\n1.jpg,u\n2.jpg,v"}, "all"),
        ("set/x/1.jpg set/x/2.jpg", {"set/labels.csv": "id,kind\n1,u\n2,v"}, "all"),
        (
            "train/train/1.jpg train/train/2.jpg test/test/1.jpg",
            {"train.csv": "id,kind\n1,u\n2,v", "test.csv": "id\n1", "sample_submission.csv": "id,label\n1,u"},
            "train",
        ),
        (
            "x/1.jpg x/2.jpg x/3.jpg x/4.jpg",
            {"train.txt": "1.jpg u\n2.jpg v", "val.txt": "3.jpg u\n4.jpg v"},
            "train val",
        ),
        (
            "train/1.jpg train/2.jpg valid/1.jpg valid/2.jpg",
            dict.fromkeys(["train/_classes.csv", "valid/_classes.csv"], "filename, u, v\n1.jpg, 1, 0\n2.jpg, 0, 1"),
            "train val",
        ),
    ],
)
def test_a_download_is_read_through_its_tables(tmp_path, files, tables, splits):
    touch(tmp_path, *files.split())
    for name, text in tables.items():
        (tmp_path / name).write_text(text)
    loaded = load_splits(tmp_path)
    assert {split: part.labels.tolist() for split, part in loaded.items()} == {s: ["u", "v"] for s in splits.split()}
    assert all(os.path.exists(path) and "test/test" not in path for part in loaded.values() for path in part.images)


def test_captions_are_not_taken_for_labels_and_two_tables_are_a_question(tmp_path):
    touch(tmp_path, "1.jpg")
    (tmp_path / "metadata.csv").write_text("file_name,text\n1.jpg,a cat on a mat")
    with pytest.raises(DataError, match="no class folders"):
        load(tmp_path)
    for name in "old.csv", "new.csv":
        (tmp_path / name).write_text("file,label\n1.jpg,u")
    with pytest.raises(DataError, match="could hold the labels"):
        load(tmp_path)
