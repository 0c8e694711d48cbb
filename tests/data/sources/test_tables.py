"""Label tables."""

import csv
import unicodedata

import pandas as pd
import pytest
from helpers import touch
from hypothesis import given
from hypothesis import strategies as st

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
        ("file,label,slide\na.png,x,NaN\n", "line 2: the group is 'NaN'"),
        ("file,label\n,x\n", "line 2: the file column is empty"),
        ("file,label\na.png," + "x" * 100_000, "100,000 characters"),
        ("file,label,is_valid\na.png,x,maybe\n", "true or false"),
        ("file,class,xmin,ymin,xmax,ymax\na.png,x,1,1,5,5\n", "boxes.*--label-column 'class'"),
        ("file,label,bbox_x,bbox_y,bbox_width,bbox_height\na.png,x,1,1,5,5\n", "boxes"),
        ("what,kind,size\na,x,1\n", "no header"),
        ("a.png 0.5 mono\nb.png 1.0 poly\n", "each of '2', '3' could be the label column"),
        ("id,dx,age\na,x,31\n", "--label-column"),
        ("file,cat,dog,cow\na.png,1,0,0\nb.png,?,0,0\nc.png,0,1,0\n", "line 3: the column 'cat' has '.'"),
        ("id\na\nb\n", "no column of labels"),
        ("file,cat,dog\na.png,1,0\nb.png,1,1\n", "line 3: the image is marked as 'cat', 'dog'.*recipe"),
        ("file,label\na.png,cat\nb.png,dog\nc.png,cat dog\n", "'cat dog' looks like more than one label"),
        ("file,label\na.png,cat\nb.png,dog\nc.png,cat|dog\n", "more than one label"),
        ("file,label\na.png,cat\nb.png,\"['cat', 'cow']\"\n", "more than one label"),
        ("file,label\n" + "".join(f"{i}.png,{i / 7:.2f}\n" for i in range(12)), "measurements.*--as-classes"),
        ("file,age\n" + "".join(f"{i}.png,{i + 20}\n" for i in range(30)), "measurements"),
        ("file,label\n", "no rows"),
        ("file,label\0\0\n", "UTF-8"),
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


PETS = {"1": "café", "2": "thé vert", "3": "café"}


def lines(header, row):
    return "\n".join([*filter(None, [header]), *(row.format(id=key, label=label) for key, label in PETS.items())])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", lines("id,label", "{id},{label}")),
        ("t.csv", lines("id;drink", "{id};{label}")),
        ("t.csv", lines(",id_code,drink", "9,{id},{label}")),
        ("t.csv", lines("scan,drink", "{id}.jpg,{label}")),
        ("t.csv", lines("image_id,file_name,label", "7{id},{id}.jpg,{label}")),
        ("t.csv", lines("", "{id},{label}")),
        ("t.csv", lines("", "{label},{id}.JPG")),
        ("t.csv", lines("file,label", r"C:\Users\kim\drinks\{id}.jpg,{label}")),
        ("t.csv", lines("annotator,choice,id,image", "1,{label},8{id},/data/upload/4/0a1b2c3d-{id}.jpg")),
        ("t.csv", lines("image,label", "/data/local-files/?d=my%20drinks%5C{id}.jpg,{label}")),
        ("t.csv", lines("url,label", "https://example.org/a/{id}.jpg?size=2&key=a/b,{label}")),
        ("t.csv", lines("file,label", "{id}.jpg,\"['{label}']\"") + "\n4.jpg,\n5.jpg,NaN\n6.jpg\n1.jpg,[]"),
        ("t.csv", "filename, café, thé vert, Unlabeled\n1.jpg, 1, 0, 0\n2.jpg, 0, 1, 0\n3.jpg, 1,,\n4.jpg, 0, 0, 1"),
        ("t.csv", "image,café,thé vert\n1,1e0,0.00\n2,0.0,1.0\n3,1.0,0.0\n4,0.0,0.0"),
        ("t.txt", lines("", "pictures/{id}.jpg {label}")),
        ("t.txt", lines("", "old disk/all pictures/{id}.jpg   {label}")),
        ("t.txt", lines("id  label", '{id}  "{label}" ')),
        ("t.jsonl", '{{"id": 4}}\n'.format() + lines("", '{{"id": {id}, "labels": ["{label}"]}}')),
        ("t.json", "[" + lines("", '{{"image": "{id}.jpg", "choice": "{label}"}},')[:-1] + "]"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_every_form_leads_to_the_same_images(tmp_path, name, text, encoding):
    paths = touch(tmp_path, *(f"pictures/{key}.jpg" for key in PETS))
    (tmp_path / name).write_bytes(text.encode(encoding))
    data = load(tmp_path / name)
    assert dict(zip(data.images, data.labels, strict=True)) == dict(zip(paths, PETS.values(), strict=True))


def test_rows_with_no_label_are_counted(tmp_path, caplog):
    (table := tmp_path / "t.csv").write_text("file,label,split\na.png,x,train\nb.png,,test\nc.png,#N/A,\n")
    assert len(load(table)) == 1 and "left out: 2 of 3, from line 3 on" in caplog.text


def test_columns_with_no_names_are_numbered(tmp_path):
    (table := tmp_path / "t.csv").write_text("a.png  0.5   mono\nb.png  1.0   poly\n")
    assert load(table, label_column="3").labels.tolist() == ["mono", "poly"]


@pytest.mark.parametrize(
    "labels",
    [
        ["0.0", "0.33", "0.67", "1.0"] * 3,
        [str(number) for number in range(100)] * 3,
        [f"{colour} {fruit}" for colour in ("red", "green", "yellow") for fruit in ("apple", "pear")],
        ["sea", "lion", "sea lion", *"abcdefghij"],
    ],
)
def test_classes_that_only_resemble_other_things(labels):
    frame = pd.DataFrame({"file": [f"{i:03}.png" for i in range(len(labels))], "label": labels})
    assert load(frame).labels.tolist() == labels


def test_any_labels_can_be_taken_as_classes(tmp_path):
    (table := tmp_path / "t.csv").write_text("a.png,cat\nb.png,dog\nc.png,cat dog\n")
    assert load(table, as_classes=True).labels.tolist() == ["cat", "dog", "cat dog"]


@given(
    labels=st.lists(st.text("abé ,;|\t\"'", min_size=1).map(lambda text: f"x{text}y"), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t| "),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path, labels, delimiter, encoding):
    with open(table := tmp_path / "t.csv", "w", newline="", encoding=encoding) as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL if delimiter == " " else csv.QUOTE_MINIMAL)
        writer.writerows([("label", "file"), *((label, f"{i}.png") for i, label in enumerate(labels))])
    assert load(table, as_classes=True).labels.tolist() == [" ".join(label.split()) for label in labels]


def test_a_dataframe_is_a_table_that_keeps_its_numbers(tmp_path):
    paths = touch(tmp_path, "x/1.jpg", "x/2.jpg")
    frame = pd.DataFrame({"id": [2, 1, 3], "label": [7, 10, None], "patient": ["p", "q", None]})
    for one in frame, frame.set_index("id"), frame.convert_dtypes():
        data = load(one, images=tmp_path)
        assert (data.images, data.labels.tolist(), data.groups.tolist()) == (paths, [10, 7], ["q", "p"])
