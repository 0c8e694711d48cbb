"""Label tables."""

import unicodedata

import pytest

from visword import DataError
from visword.data import load

CLEAN = "file,label\nimages/a.png,007\nimages/b.png,NA\nimages/é.png,7\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("/", "\\"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("\n", "\n,\n\n"),
        "Birds; seen in May, by us\n\n" + CLEAN.replace("file,label", "File Name,LABEL"),
        CLEAN.replace("file,label\n", ""),
        CLEAN + CLEAN,
        unicodedata.normalize("NFD", CLEAN),
        ',class,image\n0,7,./images/é.png\n1,"NA",images/b.png\n2,007,images/a.png',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "images").mkdir()
    (tmp_path / "images/é.png").touch()
    (tmp_path / "labels.csv").write_bytes(text.encode())
    data = load(tmp_path / "labels.csv")
    assert data.images == [str(tmp_path / f"images/{name}.png") for name in "abé"]
    assert data.labels.tolist() == ["007", "NA", "7"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,label\na.png,\n", "line 2: the label is empty"),
        ("file,label\na.png,x\na.png,y\n", "lines 2 and 3 disagree"),
        ("file,label\na.png,red, big\n", "more cells"),
        ('file,label\na.png,"x\nb.png,y\n', "Close its quote"),
        ("file,class,category\na.png,x,y\n", "--label-column"),
        ("file,label,slide,patient\na.png,x,1,2\n", "--group-column"),
        ("file,label\na.png,cat\nb.png,Cat\n", "letter case"),
        ("file,label\na.png,NaN\n", "line 2: the label is 'NaN'"),
        ("file,label\na.png," + "x" * 100_000, "100,000 characters"),
        ("file,label,is_valid\na.png,x,maybe\n", "true or false"),
        ("file,class,xmin,ymin,xmax,ymax\na.png,x,1,1,5,5\n", "boxes.*--label-column 'class'"),
        ("file,label,bbox_x,bbox_y,bbox_width,bbox_height\na.png,x,1,1,5,5\n", "boxes"),
        ("what,kind\na.png,x\n", "no header"),
        ("file,label\n", "no rows"),
        ("file,label\ncaf\udce9.png,x\n", "UTF-8"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, text, cause):
    (tmp_path / "labels.csv").write_bytes(text.encode(errors="surrogateescape"))
    with pytest.raises(DataError, match=cause):
        load(tmp_path / "labels.csv")


def test_columns_groups_and_splits(tmp_path):
    table = tmp_path / "labels.csv"
    table.write_text("scan,finding,Patient ID,site,split\nx/p1_a.png,u,1,k,train\nx/p2_a.png,v,2,k,Test\n")
    columns = {"file_column": "scan", "label_column": "finding"}
    assert load(table, "test", **columns).groups == ["2"]
    assert load(table, "test", group_column="site", **columns).groups == ["k"]
    assert load(table, "train", group_regex="^([^_]+)_", **columns).groups == ["p1"]
    assert load(table, "train", group_regex="^(.*)/", **columns).groups == ["x"]
    with pytest.raises(DataError, match="does not match"):
        load(table, "train", group_regex="slide", **columns)


@pytest.mark.parametrize(
    ("column", "first", "second", "split"),
    [("is_valid", "False", "True", "val"), ("Is Train", "1", "0", "test"), ("usage", "Training", "test", "test")],
)
def test_other_columns_that_give_the_split(tmp_path, column, first, second, split):
    (table := tmp_path / "t.csv").write_text(f"file,label,{column}\na.png,x,{first}\nb.png,y,{second}\n")
    assert (load(table, "train").labels, load(table, split).labels) == (["x"], ["y"])


def test_a_label_column_by_name_describes_the_whole_image(tmp_path):
    (table := tmp_path / "t.csv").write_text("file,class,xmin,ymin,xmax,ymax\na.png,x,1,1,5,5\n")
    assert load(table, label_column="class").labels == ["x"]


def test_json_lines(tmp_path):
    (table := tmp_path / "t.jsonl").write_text(
        '{"file_name": "a.png", "label": 7}\r\n\n{"label": "x", "file_name": "b.png"}'
    )
    assert load(table).labels.tolist() == ["7", "x"]


def test_one_long_label_does_not_widen_all_the_others(tmp_path):
    lines = [f"{number}.png,{'x' * 900 if number == 0 else number % 2}\n" for number in range(20_000)]
    (table := tmp_path / "t.csv").write_text("".join(lines))
    assert load(table).labels.nbytes < 20_000 * 100
