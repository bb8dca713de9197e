//! CSV files as people save them.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::command::{Home, Output, assert_fields, assert_near};
use crate::support::has_program;

const CLEAN: &str =
    "program,seconds,maps,map_slots,finished_at\nbüro,1200.5,1500,8,2026-01-31\nbüro,90.25,40,4,2026-02-01\n";

#[test]
fn another_way_of_saving_adds_no_run() {
    let home = Home::new();
    home.write("runs.csv", CLEAN);
    assert_fields(&home.answer("learn runs.csv"), json!({"added": 2}));
    let utf16 = format!("\u{feff}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 5] = [
(CLEAN.replace('ü', "u\u{308}") + "Total,1290.75,1540,12,").into(),
        utf16,
        format!("\u{feff}Our runs,,\r\n\r\n{}\r\n,,,,\r\n", CLEAN.replace('\n', "\r\n")).into(),
        "Program;Seconds;Maps;Map Slots;Finished At\nbüro;1.200,5;1.500;8;31.01.2026\nbüro;90,25;40;4;01.02.2026".into(),
        "maps, program, map-slots, seconds, finished_at\n\"1,500\", büro, 8, 1200.5, 1/31/2026\n40, büro, 4.0, 90.25, 2/1/2026".into(),
    ];
    for variant in variants {
        home.write("runs.csv", variant);
        assert_fields(&home.answer("learn runs.csv"), json!({"read": 2, "added": 0}));
    }
}

#[test]
fn what_cannot_be_read_is_named_with_its_cause() {
    let home = Home::new();
    for (text, message) in [
        (CLEAN.replace("seconds", "secs"), "runs.csv: it has no column `seconds`"),
        (CLEAN.replace("90.25", "soon"), "runs.csv: line 3: seconds is `soon`, which is not a number"),
        (CLEAN.replace("2026-02-01", "01/02/2026"), "the day or the month could be first"),
        (CLEAN.replace("1500", "1,500"), "line 2: it has 6 cells"),
    ] {
        home.write("runs.csv", text);
        home.run("learn runs.csv").failed(1, message);
    }
    assert_fields(&home.answer("programs"), json!({"runs": 2}));
}

#[test]
fn a_failed_runs_seconds_teach_nothing() {
    let home = Home::new();
    home.write(
        "runs.csv",
        "program,seconds,maps,map_slots,status\na,100,4,2,succeeded\na,3,4,2,FAILED\nb,3,4,2,killed\n",
    );
    home.run("learn runs.csv").succeeded();
    assert!((crate::support::command::number(&home.answer("predict a")["seconds"]) - 100.0).abs() < 1.0);
    home.run("predict b").failed(1, "no successful run");
}

#[test]
fn names_that_look_alike_get_a_warning() {
    let home = Home::new();
    home.write("runs.csv", CLEAN.replacen("büro", "Büro", 1));
    assert!(home.run("learn runs.csv").succeeded().stderr.contains("`Büro` and `büro` are taken for two programs"));
}

#[test]
fn a_mistyped_row_is_mended_by_forgetting_its_program() {
    let home = Home::with_sample();
    home.write("runs.csv", CLEAN.replace("90.25", "9025"));
    home.run("learn runs.csv").succeeded();
    assert_fields(&home.answer("forget büro"), json!({"runs": 2}));
    assert_eq!(home.json("programs").len(), 4);
    home.write("runs.csv", CLEAN);
    assert_fields(&home.answer("learn runs.csv"), json!({"added": 2}));
}

#[test]
fn a_file_larger_than_the_memory_is_learned() {
    if !has_program("prlimit") {
        return;
    }
    let home = Home::new();
    let note = "n".repeat(20_000);
    let rows = (0..2000).map(|row| format!("p{},{},4,2,{note}\n", row % 7, 1 + row % 500));
    home.write("runs.csv", format!("program,seconds,maps,map_slots,note\n{}", String::from_iter(rows)));
    let mut capped = home.command_under(&["prlimit", "--data=36000000", "--core=0"], "learn runs.csv --json");
    assert_fields(&Output::of(&mut capped).succeeded().lines()[0], json!({"read": 2000, "added": 2000}));
}

#[test]
fn a_pipe_gives_the_same_keys_as_a_file() {
    let home = Home::new();
    let text = "program,seconds,maps,map_slots\na,9,4,2\nb,9,4,2\na,9,4,2\n";
    let mut learn = home.command("learn /dev/stdin").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    learn.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    assert!(learn.wait().unwrap().success());
    // States hold these keys, so a change would double every row that is learned again.
    assert!(home.state_bytes().contains("csv_bcb8db4ca22789ec507af18a327996df_2"));
    home.write("runs.csv", format!("{text}a,9,4,2\n"));
    assert_fields(&home.answer("learn runs.csv"), json!({"read": 4, "added": 1}));
}

#[test]
fn the_end_of_a_long_file_is_read_before_anything_is_stored() {
    let home = Home::new();
    let start =
        format!("program;seconds;maps;map_slots;finished_at\n{}", "売上売上売上;1,500;4;2;01/02/2026\n".repeat(1600));
    let open_quote = [b"a;\"".as_slice(), &vec![b'x'; 5 << 20]].concat();
    for (end, message) in [(b"b\xfcro".as_slice(), "not UTF-8"), (&open_quote, "line 1602: the row is over the limit")]
    {
        home.write("runs.csv", [start.as_bytes(), end].concat());
        home.run("learn runs.csv").failed(1, message);
        assert!(home.run("programs --json").stdout.is_empty());
    }
    // Only the last row shows the decimal mark and the order of dates.
    home.write("runs.csv", start + "b;1,5;4;2;13/02/2026");
    assert_fields(&home.answer("learn runs.csv"), json!({"added": 1601}));
}

#[test]
fn semicolons_show_a_decimal_comma_and_an_ignored_column_of_failures_is_named() {
    let home = Home::new();
    home.write("runs.csv", "program;seconds;maps;map_slots;State\np;305,064;8;4;ok\nq;1,250;8;4;FAILED\n");
    assert!(home.run("learn runs.csv").succeeded().stderr.contains("`State` is ignored, although it holds `FAILED`"));
    assert_near(&home.answer("predict p")["seconds"], 305.064, 0.01);
    home.write("runs.csv", "program;seconds;maps;map_slots\nr;1,250;1,000;8\n");
    home.run("learn runs.csv").failed(1, "maps is `1,000`, which is ambiguous");
}
