"""Every layout of labelled audio, clean and as people really save it."""

import shutil
from collections import Counter, defaultdict

import numpy as np
import pytest
import soundfile

from hypee import HypeeError
from hypee.datasets.reading import check_audio, read_dataset
from hypee.datasets.splits import with_splits

INF = float("inf")
TIMED = {"a": [("dog", 0.5, 1.25), ("café door", 1.0, 2.0)], "b": [("dog", 0.0, 1.0)]}
WHOLE = {"a": [("dog", 0, INF)], "b": [("café door", 0, INF)]}


def lay_out(root, files):
    """Text is written as it is, and None stands for audio, which differs from file to file."""
    for seed, (name, content) in enumerate(files.items()):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            noise = np.random.default_rng(seed).normal(0, 0.1, 3000)
            soundfile.write(root / name, noise, 1000)
        else:
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def marks(data):
    return {entry.path.stem: sorted(entry.marks) for entry in read_dataset(data)}


def sort(expected):
    return {name: sorted(found) for name, found in expected.items()}


LAYOUTS = {
    "folders": ({"dog/a.wav": None, "café door/b.flac": None, "dog/notes.txt": "Mine"}, WHOLE),
    "csv": (
        {"a.wav": None, "x/b.wav": None, "t.csv": "file,label\na.wav,dog\nb,café door\n"},
        WHOLE,
    ),
    "esc50": (
        {
            "audio/a.wav": None,
            "audio/b.wav": None,
            "meta/esc50.csv": "filename,fold,target,category,esc10,src_file,take\n"
            "a.wav,1,0,dog,True,17,A\nb.wav,2,9,café door,False,18,A\n",
        },
        WHOLE,
    ),
    "urbansound8k": (
        {
            "audio/fold1/a.wav": None,
            "audio/fold2/b.wav": None,
            "metadata/UrbanSound8K.csv": "slice_file_name,fsID,start,end,salience,fold,"
            "classID,class\n"
            "a.wav,17,58.5,62.5,1,1,3,dog\nb.wav,18,0,4,1,2,4,café door\n",
        },
        WHOLE,
    ),
    "dcase weak": (
        {"a.wav": None, "weak.tsv": "filename\tevent_labels\na.wav\tdog,cat\n"},
        {"a": [("dog", 0, INF), ("cat", 0, INF)]},
    ),
    "dcase strong": (
        {
            **dict.fromkeys(["audio/a.wav", "audio/b.wav", "audio/c.wav"]),
            "metadata/validation/v.tsv": "filename\tonset\toffset\tevent_label\n"
            "a.wav\t0.5\t1.25\tdog\nb.wav\t0\t1\tdog\na.wav\t1\t2\tcafé door\nc.wav\t\t\t\n",
        },
        TIMED | {"c": []},
    ),
    "audioset strong": (
        {
            **dict.fromkeys(["wav/Yab_c.wav", "wav/d_30000.flac"]),
            "audioset_eval_strong.tsv": "segment_id\tstart_time_seconds\tend_time_seconds\tlabel\n"
            "ab_c_10000\t0.000\t1.000\t/m/0bt9lr\nd_30000\t1.000\t2.000\t/m/0other\n",
            "framed_posneg.tsv": "segment_id\tlabel\tpresent\nd_30000\t/m/0bt9lr\tNOT_PRESENT\n",
            "mid_to_display_name.tsv": "/m/0bt9lr\tDog\n",
        },
        {"Yab_c": [("Dog", 0, 1)], "d_30000": [("/m/0other", 1, 2)]},
    ),
    "audacity": (
        {
            **dict.fromkeys(["a.wav", "b.wav", "c.wav", "background/d.wav"]),
            "a.txt": "0.500000\t1.250000\tdog\n\\\t100.0\t900.0\n1.000000\t2.000000\tcafé door\n",
            "b.txt": "0,000000\t1,000000\tdog\r\n",
            "c.txt": "",
            "README.txt": "Recorded in 2026.",
        },
        TIMED | {"c": [], "d": []},
    ),
    "raven": (
        {
            "a.wav": None,
            "a.Table.1.selections.txt": "Selection\tView\tBegin Time (s)\tEnd Time (s)\tSpecies\n"
            "1\tWaveform 1\t0.5\t1.25\tdog\n1\tSpectrogram 1\t0.5\t1.25\tdog\n"
            "2\tWaveform 1\t1\t2\tcafé door\n",
        },
        {"a": TIMED["a"]},
    ),
    "raven, several files": (
        {
            **dict.fromkeys(["a.wav", "b.wav"]),
            "all.selections.txt": "Begin Time (s)\tEnd Time (s)\t"
            "Begin File\tFile Offset (s)\tAnnotation\n"
            "0.5\t1.25\ta.wav\t0.5\tdog\n1\t2\ta.wav\t1\tcafé door\n3\t4\tb.wav\t0\tdog\n",
        },
        TIMED,
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(tmp_path, name):
    files, expected = LAYOUTS[name]
    assert marks(lay_out(tmp_path, files)) == sort(expected)
    check_audio(read_dataset(tmp_path))


CLEAN = "file,start,end,label\na.wav,0.5,1.25,dog\na.wav,1,2,café door\nb.wav,0,1,dog\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25"),
        "sep=,\nMy labels, May 2026\n\n" + CLEAN.replace("\n", ",\n,,,\n"),
        CLEAN.replace("file,start,end,label", '"File Name", Onset (s), Offset (s), Event_Label'),
        CLEAN.replace("b.wav,0,1,dog", "sub\\B.WAV,0:00,0:01.0, Dog "),
        CLEAN.replace("é", "e\u0301"),
    ],
)
def test_a_table_as_it_is_really_saved(tmp_path, text):
    lay_out(tmp_path, {"a.wav": None, "sub/b.wav": None, "labels.csv": text})
    for data in (tmp_path, tmp_path / "labels.csv"):
        found = {name.lower(): spans for name, spans in marks(data).items()}
        assert found == sort(TIMED)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"dog/a.wav": None, "cat/notes.txt": ""}, "cat: the class is empty"),
        ({"dog/a.wav": None, "dog/b.m4a": "not decodable"}, "b.m4a: cannot be read"),
        ({"dog/a.wav": None, "b.wav": None}, "b.wav: it has no label"),
        ({"t.csv": "file,label\ngone.wav,dog"}, "line 2: there is no audio file 'gone.wav'"),
        (
            {"dog/a.wav": None, "cat/b.wav": None, "t.csv": "file,label\ncat/a.wav,cat"},
            "no audio file",
        ),
        (
            {"train/dog/a.wav": None, "test/dog/b.wav": None, "cat/c.wav": None},
            "cat: it lies beside",
        ),
        ({"a.wav": None, "t.csv": "file,label\na.wav,"}, "line 2: the label is missing"),
        ({"a.wav": None, "t.csv": "file,kind\na.wav,dog"}, "t.csv: no row names a file column"),
        ({"a.wav": None, "t.csv": "file,label\na.wav,dog,cat"}, "more cells than the header"),
        ({"a.wav": None, "t.csv": 'file,label\na.wav,"dog\na.wav,cat\n'}, "quote left open"),
        ({"x/a.wav": None, "y/a.wav": None, "t.csv": "file,label\na.wav,dog"}, "could be"),
        ({"a.wav": None, **dict.fromkeys(["t.csv", "u.csv"], "file,label\na,dog")}, "both list"),
        ({"a.wav": None, "t.csv": "file,label,split\na,dog,later"}, "split 'later'"),
        ({"a.wav": None, "a.txt": "0\t1\tdog\n2\tsoon\tdog"}, "line 2: 'soon' is not a time"),
        ({"a.wav": None, "a.txt": "n/a\t1\tdog\n2\t3\tdog"}, "line 1: 'n/a' is not a time"),
        ({"a.wav": None, "a.txt": "2\t1\tdog"}, "before it starts"),
        ({"a.wav": None, "a.txt": "0\t1\t"}, "line 1: the label is missing"),
        ({"a.wav": None, "a.txt": "500\t900\tdog"}, "starts at 500 s, but the audio ends at 3 s"),
        ({"a.wav": None, "a.txt": "0\t1\tdog", "b.txt": "0\t1\tdog"}, "b.txt: no recording"),
        ({"a.wav": None, "a.txt": "0\t1\tdog", "b.wav": None}, "b.wav: it has no label file"),
    ],
)
def test_bad_data_is_named(tmp_path, files, cause):
    with pytest.raises(HypeeError, match=cause):
        check_audio(read_dataset(lay_out(tmp_path, files)))


def split_of(root, fold=None):
    return {entry.path.stem: entry.split for entry in with_splits(read_dataset(root), fold)}


def test_small_and_unequal_classes_reach_every_split(tmp_path):
    sizes = {"few": 3, "ten": 10, "many": 60}
    lay_out(tmp_path, {f"{k}/{k}_{i}.wav": None for k, size in sizes.items() for i in range(size)})
    counts = Counter((name.split("_")[0], split) for name, split in split_of(tmp_path).items())
    by_class = [[counts[k, split] for split in ("train", "calibration", "test")] for k in sizes]
    assert by_class == [[1, 1, 1], [6, 2, 2], [42, 9, 9]]


@pytest.mark.parametrize(
    "pattern",
    [
        "{}/take{}.wav",
        "{}_{}.wav",
        "1-{}-A-{}.wav",
        "{}-3-0-{}.wav",
        "Yabcdefgh{}_{}.000_9.000.wav",
    ],
)
def test_a_source_recording_stays_in_one_split(tmp_path, pattern):
    sources = {
        f"dog/{pattern.format(source, i)}": source for source in range(100, 107) for i in range(4)
    }
    lay_out(tmp_path, dict.fromkeys(sources))
    splits = defaultdict(set)
    for entry in with_splits(read_dataset(tmp_path)):
        splits[sources[entry.path.relative_to(tmp_path).as_posix()]].add(entry.split)
    assert sorted(map(sorted, splits.values())) == [["calibration"], ["test"], *[["train"]] * 5]


def test_copies_stay_in_one_split(tmp_path):
    names = [f"{letter}{letter}" for letter in "abcdefgh"]
    lay_out(tmp_path, {f"dog/{name}.wav": None for name in names})
    for name in names:
        shutil.copy(tmp_path / f"dog/{name}.wav", tmp_path / f"dog/copy of {name}.wav")
    splits = split_of(tmp_path)
    assert all(splits[name] == splits[f"copy of {name}"] for name in names)
    assert len(set(splits.values())) == 3


def test_folds_rotate_and_a_source_in_two_keeps_the_more_protected(tmp_path):
    rows = [f"{fold}.wav,dog,{fold},{fold}" for fold in range(1, 6)] + ["leak.wav,dog,2,1"]
    files = dict.fromkeys(row.split(",")[0] for row in rows)
    lay_out(tmp_path, files | {"t.csv": "\n".join(["file,label,fold,group", *rows])})
    train = dict.fromkeys("234", "train")
    assert split_of(tmp_path) == train | {
        "1": "train",
        "leak": "train",
        "4": "calibration",
        "5": "test",
    }
    assert split_of(tmp_path, 1) == train | {"5": "calibration", "1": "test"}
    with pytest.raises(HypeeError, match="no fold 6"):
        split_of(tmp_path, 6)


@pytest.mark.parametrize("pattern", ["{split}/dog/{name}", "dog/{split}/{name}", "{split}/{name}"])
def test_folders_may_name_the_splits(tmp_path, pattern):
    names = [
        pattern.format(split="test" if name == "z" else "Train", name=name) for name in "abcdz"
    ]
    files = dict.fromkeys([*(f"{name}.wav" for name in names), "background/room.wav"])
    if "dog" not in pattern:
        files |= {f"{name}.txt": "0\t1\tdog" for name in names}
    splits = split_of(lay_out(tmp_path, files))
    assert {mark.label for found in marks(tmp_path).values() for mark in found} == {"dog"}
    assert (splits.pop("z"), splits.pop("room")) == ("test", "train")
    assert Counter(splits.values()) == {"train": 3, "calibration": 1}


def test_two_named_sources_stay_whole(tmp_path):
    files = [f"dog/{name}/{name}{take}.wav" for name in ("rex", "fido") for take in "abc"]
    splits = split_of(lay_out(tmp_path, dict.fromkeys(files)))
    assert len({(name[:-1], split) for name, split in splits.items()}) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("label", ["20°C", "café", "Tür", "½ µs"])
def test_short_labels_keep_their_letters(tmp_path, encoding, label):
    lay_out(tmp_path, {"a.wav": None, "a.txt": f"1.0\t2.0\t{label}\n".encode(encoding)})
    assert marks(tmp_path) == {"a": [(label, 1, 2)]}


@pytest.mark.parametrize(
    "names", ["start_sec,end_sec", "Time Start (s),Time End (s)", "t_onset,t_offset"]
)
def test_time_columns_are_read_under_their_usual_names(tmp_path, names):
    lay_out(tmp_path, {"a.wav": None, "t.csv": f"file,{names},label\na.wav,1,2,dog"})
    assert marks(tmp_path) == {"a": [("dog", 1, 2)]}


@pytest.mark.parametrize("names", ["start_ms,end_ms", "from,to", "Anfang,Ende"])
def test_time_columns_that_are_not_understood_are_named(tmp_path, names):
    lay_out(tmp_path, {"a.wav": None, "t.csv": f"file,{names},label\na,0,1,dog\na,1,2,cat"})
    with pytest.raises(HypeeError, match=f"the column '{names.split(',')[0]}' seems to hold times"):
        marks(tmp_path)


@pytest.mark.parametrize(
    "table",
    [
        "file,time,duration,label\na,3,1,dog\na,5,1,cat",
        "file,Timestamp,label\na,0:03,dog\na,0:05,cat",
        "file,début,fin,label\na,3,4,dog",
    ],
)
def test_times_that_make_no_rising_pair_are_named_too(tmp_path, table):
    lay_out(tmp_path, {"a.wav": None, "t.csv": table.encode()})
    with pytest.raises(HypeeError, match=f"the column '{table.split(',')[1]}' seems to hold times"):
        marks(tmp_path)


def test_a_raven_table_named_after_one_recording_labels_several(tmp_path, capsys):
    table = (
        "Selection,Begin Time (s),End Time (s),Begin File,File Offset (s),Annotation,Species\n"
        "1,1,2,a.wav,1,dog,\n2,2,3,a.wav,2,,\n3,4,5,b.wav,1,,owl\n"
    )
    lay_out(tmp_path, {"a.wav": None, "b.wav": None, "a.Table.1.selections.txt": table})
    assert marks(tmp_path) == {"a": [("dog", 1, 2)], "b": [("owl", 1, 2)]}
    assert "left out 1 of 3 selections" in capsys.readouterr().err


def test_audioset_clips_that_are_gone_and_audio_in_no_row_are_counted(tmp_path, capsys):
    table = "segment_id,start_time_seconds,end_time_seconds,label\na_0,1,2,dog\ngone_0,1,2,dog"
    lay_out(tmp_path, {"a.wav": None, "b.wav": None, "t.csv": table})
    assert marks(tmp_path) == {"a": [("dog", 1, 2)]}
    gone, unused = capsys.readouterr().err.splitlines()
    assert ("left out 1 of 2 clips" in gone, "1 of 2 audio files" in unused) == (True, True)
