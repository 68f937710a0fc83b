"""Choosing labels, thresholds and durations: in Python, as options and in a file."""

import signal

import numpy as np
import pytest
from helpers import (
    EXAMPLE,
    EXAMPLE_SOUNDS,
    HOP,
    OVERHANG,
    RATE,
    assert_refused,
    assert_similar_events,
    run_command,
    with_label,
)
from services import Running, pcm, wait_for, wav_header

import hypee

KNOCK, SPEECH, SIREN = LABELS = list(EXAMPLE_SOUNDS)


def printed(*arguments, **options):
    result = run_command("hypee-stream", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return [line.split(maxsplit=4)[-1] for line in result.stdout.splitlines()[1:]]


@pytest.mark.parametrize(
    ("choices", "options", "expected"),
    [
        (
            {"labels": ["Siren", "door wood knock"]},
            "--labels Siren,door-wood-knock",
            [KNOCK, SIREN],
        ),
        ({"exclude": "speech"}, "--exclude speech", [KNOCK, SIREN]),
        ({"min_durations": {KNOCK: 2, SIREN: 2}}, "--min-duration 2", [SPEECH, SIREN]),
        (
            {"min_durations": {"": 30, "alarm": 1}},
            "--min-duration alarm=1 --min-duration 30",
            [SIREN],
        ),
        ({"min_durations": {SIREN: 6}}, "--min-duration siren=6", [KNOCK, SPEECH]),
        ({"thresholds": {KNOCK: 1}}, f"--threshold {KNOCK}=1", [SPEECH, SIREN]),
    ],
)
def test_choices(model, mic, choices, options, expected):
    assert [event.label for event in hypee.detect(mic, RATE, model=model, **choices)] == expected
    assert printed(EXAMPLE, *options.split()) == expected


@pytest.mark.parametrize(
    ("choices", "remark"),
    [
        ({"labels": [SIREN], "thresholds": {"dog": 0.3}}, "'dog' has a threshold"),
        ({"labels": ["animal"], "thresholds": {"dog": 0.3}}, "'dog' has a threshold"),
        ({"exclude": ["pet"], "min_durations": {"pet": 1}}, "'pet' has a minimum duration"),
        ({"thresholds": {"unknown": 0.3}}, "'unknown' has a threshold"),
        ({"trigger": "radius", "exit": 1}, "radius is not asked"),
    ],
)
def test_a_choice_that_can_change_nothing_is_named(model, choices, remark):
    with pytest.warns(UserWarning, match=remark):
        hypee.Detector(model=model, **choices)


def test_a_setting_for_a_group_or_for_all_counts_if_one_label_is_reported(model, recwarn):
    hypee.Detector(model=model, labels=["dog"], thresholds={"animal": 0.3}, min_durations={"": 1})
    assert not recwarn.list


@pytest.mark.parametrize(
    ("command", "notice"),
    [
        ("hypee-enroll --list --model fast", "--model is not used"),
        ("hypee-eval a.wav --split all --fold 2", "--fold is not used"),
        ("hypee-eval a.wav --no-labels --audio .", "--audio is not used"),
        ("hypee-inspect --fold 0", "needs DATA"),
        ("hypee-profile a.wav --truth a.txt --no-truth", "--truth is not used"),
        ("hypee-profile a.wav --exit 1 --trigger radius", "radius is not asked"),
    ],
)
def test_the_other_commands_ignore_no_option_silently(tmp_path, command, notice):
    assert notice in run_command(*command.split(), cwd=tmp_path).stderr


def test_sensitivity_moves_every_threshold():
    def thresholds(*options):
        lines = run_command("hypee-stream", "--list-labels", *options).stdout.splitlines()
        return np.array([float(line.split()[-1]) for line in lines])

    assert np.all(thresholds("--sensitivity", 0.2) > thresholds())
    assert np.all(thresholds() > thresholds("--sensitivity", 0.8))
    assert list(thresholds("--labels", "dog", "--threshold", "dog=.9", "--sensitivity", 1)) == [0.9]


def test_a_label_may_hold_a_comma(tmp_path):
    (tmp_path / "a.hypee").write_bytes(with_label("siren", "Siren, wailing"))
    options = "--model", tmp_path / "a.hypee", "--labels", "siren, wailing", "--labels", "speech"
    assert printed(EXAMPLE, *options) == [SPEECH, "Siren, wailing"]


@pytest.mark.parametrize("seed", range(3))
def test_the_pieces_of_a_long_event_join_up(model, mic, seed):
    rng = np.random.default_rng(seed)
    track = np.r_[mic[: 12 * RATE], np.tile(mic[12 * RATE : 14 * RATE], rng.integers(15, 30))]
    track = track[: len(track) // HOP * HOP + OVERHANG]  # or the last tile overlaps the one before
    (whole,) = hypee.detect(track, RATE, model=model, labels=[SIREN])
    longest, pieces = rng.uniform(1, 9), []
    detector = hypee.Detector(model=model, labels=[SIREN], max_duration=longest, starts=True)
    for chunk in np.array_split(track, 99):
        pieces += detector.push(chunk)
    assert pieces[-1].end > whole.end - longest - 3
    start, *pieces = pieces + detector.flush()
    assert [isinstance(event, hypee.Start) for event in (start, pieces[0])] == [True, False]
    assert [e.start for e in pieces] + [whole.end] == [whole.start] + [e.end for e in pieces]
    assert max(event.end - event.start for event in pieces) <= longest + 1e-9


def test_an_open_event_still_ends_when_its_label_is_dropped(model, mic):
    detector = hypee.Detector(model=model, labels=[SIREN])
    detector.push(mic[: 14 * RATE])
    detector.listen(labels=[SPEECH])
    assert [event.label for event in detector.push(np.r_[mic[14 * RATE :], mic])] == [SIREN, SPEECH]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--labels dgo", "did you mean 'dog'"),
        ("--exclude door_wood_knok", "did you mean 'door_wood_knock'"),
        ("--threshold sirene=0.5", "did you mean 'siren'"),
        ("--threshold dog=70", "0.01 to 1"),
        ("--threshold dog", "LABEL=NUMBER"),
        ("--sensitivity nan", "0 to 1"),
        ("--labels dog --exclude dog", "no label is left"),
    ],
)
def test_a_bad_choice_gets_one_line(options, cause):
    assert_refused(run_command("hypee-stream", EXAMPLE, *options.split()), cause)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_holds_the_settings_and_options_beat_it(tmp_path, encoding):
    (tmp_path / "a.wav").write_bytes(EXAMPLE.read_bytes())
    settings = 'sources = ["a.wav"]\r\nExclude = "speech"\r\n[min-durations]\r\nsiren = 9\r\n'
    (tmp_path / "a.toml").write_bytes(settings.encode(encoding))
    assert printed("--config", tmp_path / "a.toml") == [KNOCK]
    options = "--exclude", KNOCK, "--min-duration", "siren=1"
    assert printed("--config", tmp_path / "a.toml", *options) == [SPEECH, SIREN]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("labels = [dog]", "line 1"),
        ("sensitivty = 0.3", "did you mean 'sensitivity'"),
        ('sensitivity = "high"', "sensitivity: invalid float"),
        ("[mqtt]\nhost = 'a'", "no section"),
        ("[sources]\nyard = 'me:hunter2@camera'", "'yard' must be a URL"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    assert_refused(run_command("hypee-stream", "--config", tmp_path / "a.toml"), "a.toml", cause)


def test_sighup_rereads_the_file_and_loses_no_audio(tmp_path, mic, mic_events):
    settings, audio = tmp_path / "a.toml", pcm(np.pad(mic, (0, -len(mic) % 7680)))
    settings.write_text("labels = ['speech', 'door_wood_knock']")
    with Running("-", "--config", settings) as stream:
        stream.feed(wav_header() + audio[: 14 * RATE])
        wait_for(lambda: stream.events)
        for text, notice in (("labels = ['siren']", "read again"), ("labels = ['x']", "old sett")):
            settings.write_text(text)
            stream.process.send_signal(signal.SIGHUP)
            stream.says(notice)
        stream.feed(audio[14 * RATE :] + audio)
        assert (stream.finish(), stream.labels()) == (0, [*LABELS, SIREN])
    assert [e["start"] for e in stream.events[:3]] == [round(e.start, 3) for e in mic_events]


def test_a_clear_sound_that_fits_no_label_is_unknown_if_asked_for(model, mic):
    track = np.r_[mic, np.tile(mic[:12_000], 14)]
    puff = np.random.default_rng(0).normal(0, 0.1, RATE // 8)
    for start in (20, 20.8):  # two puffs of air
        track[round(start * RATE) :][: len(puff)] += puff
    assert [event.label for event in hypee.detect(track, RATE, model=model)] == LABELS
    *named, unknown = hypee.detect(track, RATE, model=model, unknown=True)
    assert [event.label for event in (*named, unknown)] == [*LABELS, "unknown"]
    assert (unknown.start, unknown.end) == pytest.approx((20, 21), abs=0.7)
    assert_similar_events(hypee.detect(track, RATE, model=model, labels=["unknown"]), [unknown])


@pytest.mark.parametrize(
    ("options", "notices"),
    [
        ("--labels siren --threshold 0.5 --min-duration 1", []),
        ("--top 3 --jobs 2", ["--top is not used", "--jobs is not used"]),
        ("--threshold 0.5 --sensitivity 0.9", ["--sensitivity is not used"]),
        ("--list-labels --stats", ["--stats is not used", "no input is heard"]),
        (
            "b.wav --jobs 2 --exit 1 --trigger radius --exclude dog --threshold dog=0.3",
            ["trigger radius is not asked", "'dog' has a threshold"],
        ),
    ],
)
def test_the_command_names_each_unused_option_once(tmp_path, options, notices):
    (tmp_path / "b.wav").write_bytes(EXAMPLE.read_bytes())
    result = run_command("hypee-stream", EXAMPLE, *options.split(), cwd=tmp_path)
    assert (result.returncode, len(result.stderr.splitlines())) == (0, len(notices))
    assert all(notice in result.stderr for notice in notices)
