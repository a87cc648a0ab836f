"""A value for each frame, from every kind of file."""

import csv
import io
from pathlib import Path

import fabio
import h5py
import numpy as np
import pytest
from pyFAI.utils.header_utils import get_monitor_value

from harness import write_stack
from scan_support import add_scan, assert_close, integrate, level, levels, stored

NAN = np.nan
VALUES = [1.5, 2000.25, -3.0]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_stack("three.h5", level([1, 2, 3]))


def copies(*specs):
    return [word for spec in specs for word in ("--copy", spec)]


def units_of(name):
    with h5py.File("out.h5") as file:
        return file[f"entry/frames/{name}"].attrs.get("units")


def test_a_still_motor_is_repeated_for_its_frames():
    first = add_scan("d.h5", "1.1", level([1, 2]), motors={"dty": 0.5, "gap": 7.0, "rot": [0.0, 60]})
    second = add_scan("d.h5", "2.1", level([3, 4, 5]), motors={"dty": 1.0, "gap": 7.0, "rot": 90.0})
    integrate(first, second)
    assert_close(stored("frames/dty"), [0.5, 0.5, 1, 1, 1])
    assert_close(stored("frames/rot"), [0, 60, 90, 90, 90])
    with pytest.raises(KeyError):
        stored("frames/gap")
    integrate(first, second, "--copy", "::gap", "--monitor", "::dty")
    assert_close(stored("frames/gap"), [7] * 5)
    assert_close(levels(), [2, 4, 3, 4, 5])


def test_area_detector_attributes():
    with h5py.File("three.h5", "a") as file:
        file["entry/instrument/NDAttributes/I0"] = [1.0, 2, 6]
        file["entry/instrument/detector/NDAttributes/Temperature"] = VALUES
        file["entry/instrument/NDAttributes/Pairs"] = np.ones((3, 2))
    integrate("three.h5", "--monitor", "::I0", "--copy", "::Temperature")
    assert_close(levels(), [1, 1, 0.5])
    assert_close(stored("frames/Temperature"), VALUES)
    assert "did you mean Temperature?" in integrate("three.h5", "--copy", "::temperature", expect=2)
    assert "several values for each frame" in integrate("three.h5", "--copy", "::Pairs", expect=2)


def test_a_fly_scan_has_a_value_too_many_or_too_few():
    motors = {"more": np.arange(5.0), "fewer": np.arange(3.0), "encoder": np.arange(40.0)}
    scan = add_scan("d.h5", "1.1", level([2, 4, 6, 8]), {"mon": [2.0, 2, 2], "short": [1.0, 2]}, motors)
    said = integrate(scan)
    assert_close(stored("frames/more"), [0, 1, 2, 3])
    assert_close(stored("frames/fewer"), [0, 1, 2, NAN])
    for name, values in motors.items():
        assert f"'{name}' has {len(values)} values for 4 frames" in said
    assert "3 values for 4 frames" in integrate(
        scan, "--monitor", "::mon", "--on-bad-frame", "skip", expect=3
    )
    assert_close(levels(), [1, 2, 3, NAN])
    assert "2 values for 4 frames" in integrate(scan, "--copy", "::short", expect=2)


def test_edf_headers_as_pyfai_reads_them():
    count = 70  # More than rank 0 opens by itself.
    for k in range(count):
        header = {"counter_mne": "sec mon", "counter_pos": f"1 {k + 2}", "motor_mne": "x", "motor_pos": k / 4}
        fabio.edfimage.EdfImage(level([120])[0], header=header | {"Ring": 200 - k}).write(f"e_{k}.edf")
    integrate("e_*.edf", "--monitor", "::counter/mon", *copies("::motor/x", "::Ring", "::sec"))
    images = [fabio.open(f"e_{k}.edf") for k in range(count)]
    assert_close(levels(), [120 / get_monitor_value(image, "counter/mon") for image in images])
    for name, key in {"x": "motor/x", "Ring": "Ring", "sec": "counter/sec"}.items():
        assert_close(stored(f"frames/{name}"), [get_monitor_value(image, key) for image in images])
    assert "'counter/mon'" in integrate("e_*.edf", "--monitor", "::counter/i0", expect=2)
    assert "not one number" in integrate("e_*.edf", "--monitor", "::counter_pos", expect=2)

    Path("e_30.edf").write_bytes(b"")
    integrate("e_*.edf", "--monitor", "::counter/mon", "--on-bad-frame", "skip", expect=3)
    assert np.flatnonzero(stored("frames/status")).tolist() == [30]


def test_a_pilatus_header_gives_units():
    for k in (1, 2):
        header = {"_array_data.header_contents": f"# Exposure_time 0.{k}5 s\r\n# Start_angle {k}.0 deg."}
        header["_array_data.header_convention"] = "PILATUS_1.2"
        fabio.cbfimage.CbfImage(level([k])[0].astype("i4"), header=header).write(f"c_{k}.cbf")
    integrate("c_*.cbf", *copies("::Exposure_time", "::Start_angle"))
    assert_close(stored("frames/Exposure_time"), [0.15, 0.25])
    assert (units_of("Exposure_time"), units_of("Start_angle")) == ("s", "deg")


def test_numpy_arrays():
    np.savez_compressed("a.npz", data=level([2, 4, 6]), mon=np.array([2, 2, 3], ">i2"), still=4.5)
    np.save("temp.npy", np.float32(VALUES))
    integrate("a.npz", "--monitor", "::mon", *copies("a.npz::still", "temp.npy"))
    assert_close(levels(), [1, 2, 2])
    assert_close(stored("frames/still"), [4.5] * 3)
    assert_close(stored("frames/temp"), VALUES)


SPEC = """#F run.spec
#O0 Two Theta  sample x
#o0 tth sx

#S 1 ascan
#P0 10 0.25
#L Two Theta  {0}
1 7
#S 2 ascan
#P0 11 0.75
#N 2
#L Two Theta  {0}
1 1.5
@A 1 2 3 \\
 4 5
#C beam lost, {0} low
2 2000.25
3 -3
"""

TABLES = {
    "plain": "t,{0}\n0,1.5\n1,2000.25\n2,-3\n",
    "german": "Messung von {0}\r\n\r\nt;{0} [K]\r\n0;1,5\r\n;\r\n1;2.000,25\r\n2;\u22123\r\n",
    "quoted": '\ufeff"note","{0}"\n"a\nb",1.5\n{0},"2,000.25"\n,-3',
    "units": "t\t{0}\ns\tK\n0\t1.5\n1\t2000.25\nt\t{0}\n2\t-3\n",
    "savetxt": "# {0} is in kelvin\n# t {0}\n0.0e0,1.5e0\n1.0e0,2.00025e3\n# {0} reset\n2.0e0,-3.0e0\n",
    "aligned": "   time (s)   {0} (K)\n   0   1.5\n 1\t2000.25  # hot\n   2    -3\n",
    "dashes": "t,note,{0}\n-,,-\n0,a,1.5\n1,b,2000.25\n2,c,-3\n",
    "alone": "{0}\n1,5\n2000,25\n-3\n",
    "settings": "{0},25\nexposure,1\nrepeats,3\nt,{0}\n0,1.5\n1,2000.25\n2,-3\n",
}


def test_tables_as_people_save_them():
    for name, text in TABLES.items():
        Path(f"{name}.txt").write_bytes(text.format(name).encode("utf-16" if name == "units" else "utf-8"))
    Path("run.spec").write_text(SPEC.format("spec"))
    Path("gaps.csv").write_text("gaps,t\n,10:00:00\n#N/A,10:00:01\n1,10:00:02\n")
    np.savetxt("bare.dat", np.c_[np.arange(3), VALUES])
    more = ["run.spec::2/spec", "run.spec::/2.1/sx", "bare.dat::2", "gaps.csv::gaps"]
    said = integrate("three.h5", *copies(*(f"{name}.txt::{name}" for name in TABLES), *more))
    for name in [*TABLES, "spec", "bare_2"]:
        assert stored(f"frames/{name}").tolist() == VALUES, name
    assert [units_of(name) for name in ("german", "units", "aligned")] == ["K"] * 3
    assert_close(stored("frames/sx"), [0.75] * 3)
    assert_close(stored("frames/gaps"), [NAN, NAN, 1])
    assert "gaps has no value in 2 rows, from line 2 on" in said


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0 n/a 10\n1 5 20\n2 5 30\n", [10, 20, 30]),
        ("a title\n0,,10\n1,5,20\n2,5,30\n", [10, 20, 30]),
        ("0,5,\n1,5,20\n2,5,30\n", [NAN, 20, 30]),
        ("n/a;n/a;n/a\n1;5;20\n2;5;30\n", [NAN, 20, 30]),
    ],
)
def test_a_table_without_headings_keeps_first_rows_that_lack_a_value(text, values):
    Path("log.txt").write_text(text)
    integrate("three.h5", "--copy", "log.txt::3")
    assert_close(stored("frames/log_3"), values)


def test_random_tables_from_pythons_writer():
    random = np.random.default_rng(13)
    notes = ["", "a b", 'say "x"', "1,2;3", "two\nlines", "Mon"]
    expected = random.normal(0, 10.0 ** random.integers(-8, 8, (40, 1)), (40, 3))
    for number, values in enumerate(expected):
        separator, text, place = random.choice(list(",;\t")), io.StringIO(), random.integers(3)
        mark = random.choice(list(".,"))
        cells = [repr(float(value)).replace(".", mark) for value in values]
        rows = [
            ["n", "note", f"v{number}"],
            *([k, random.choice(notes), cell] for k, cell in enumerate(cells)),
        ]
        writer = csv.writer(text, delimiter=separator, quoting=int(random.choice([0, 1])))
        writer.writerows(row[place:] + row[:place] for row in rows)
        Path(f"{number}.csv").write_text(text.getvalue(), newline="")
    integrate("three.h5", *copies(*(f"{number}.csv::v{number}" for number in range(len(expected)))))
    np.testing.assert_array_equal([stored(f"frames/v{number}") for number in range(len(expected))], expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,mno\n0,1\n", "did you mean mno?"),
        ("t,mon\n0,1\n1,high\n2,3\n", "line 3: 'high' is not a number"),
        ("t,mon\n0,1,5\n1,2,5\n2,3,5\n", "line 2 has 3 cells"),
        ("t x mon\n0 1 2\n1 2\n2 3 4\n", "line 3 has 2 cells"),
        ("t;mon\n0;1,234\n1;2,345\n2;3,456\n", "may be 1234 or 1.234"),
        ("mon,mon\n1,2\n1,2\n1,2\n", "two columns"),
        ("t,mon\n0,1\n1,2\nmon,t\n3,2\n", "each start a table"),
        ("t,mon\n", "0 values for 3 frames"),
        (SPEC.format("mon"), "choose one, as in ::2.1/mon"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(text, cause):
    Path("log.csv").write_text(text)
    said = integrate("three.h5", "--copy", "log.csv::mon", expect=2)
    assert cause in said
    assert "log.csv" in said
    assert not Path("out.h5").exists()


def test_frames_without_beam_are_left_out_by_their_monitor():
    scan = add_scan("d.h5", "1.1", level([10, 1, 30, 40]), {"mon": [10, 0.01, 15, 1000], "short": [1, 2, 3]})
    words = [scan, "--monitor", "::mon", "--monitor-range"]
    said = integrate(*words, "10:100", "--on-bad-frame", "skip", expect=3)
    assert "its monitor is 0.01, outside --monitor-range" in said
    assert_close(levels(), [1, NAN, 2, NAN])
    assert stored("frames/status").tolist() == [0, 4, 0, 4]
    integrate(*words, "1:", "--on-bad-frame", "skip", "--resume", expect=3)
    assert_close(levels(), [1, NAN, 2, 0.04])
    assert "outside --monitor-range" in integrate(*words, "1:", expect=1)
    assert "--frames 0:1,2:4" in integrate(*words, "1:", "--sum-frames", "all", expect=1)
    for bad in ("5:1", "nan:", ":0", "3"):
        assert "--monitor-range" in integrate(*words, bad, expect=2)
    assert "without --monitor" in integrate(scan, "--monitor-range", "1:2", expect=2)
    assert "no value for frame 3" in integrate(scan, "--monitor", "::short", expect=2)
