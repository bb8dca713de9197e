//! Checks that the manual and the shipped files say what the binary does.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use regex::Regex;

use crate::support::command::Home;
use crate::support::daemon::Daemon;
use crate::support::data::{files, repository};
use crate::support::eventually;

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let manual = files(&repository().join("docs")).into_iter().filter(|file| file.extension().unwrap() == "md");
    manual.chain([repository().join("README.md")])
}

fn found(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn the_metrics_page_lists_exactly_the_declared_metrics() {
    let declared = found(
        r#"\(\s*"([a-z_]+)",\s*"[A-Z0-9]"#,
        &["advice", "agent", "programs", "deadlines", "planning", "usage"]
            .map(|file| read(&format!("agent/src/render/metrics/{file}.rs")))
            .concat(),
    );
    assert!(declared.len() > 30);
    assert_eq!(found(r"(?m)^\| `([a-z_]+)` \|", &read("docs/metrics.md")), declared);
}

#[test]
fn the_commands_page_has_every_command_and_flag() {
    let (home, page) = (Home::new(), read("docs/commands.md"));
    let commands = found(r"(?m)^  ([a-z-]+)  ", &home.run("--help").stdout);
    assert!(commands.contains("serve"));
    for command in commands.iter().filter(|command| *command != "help") {
        assert!(page.contains(&format!("## {command}\n")), "{command}");
        let flags = found(r"(?m)^ +(--[a-z.-]+)", &home.run(&format!("{command} --help")).stdout);
        assert_eq!(flags.difference(&found("(--[a-z.-]*[a-z])", &page)).next(), None);
    }
}

#[test]
fn every_config_in_the_manual_is_valid() {
    let pages: String = pages().map(|page| fs::read_to_string(page).unwrap()).collect();
    let mut configs = found("(?s)```toml\n(.*?)```", &pages);
    let example = read("deploy/mrforecast.toml");
    configs.extend([Regex::new("(?m)^#([a-z\\[\"])").unwrap().replace_all(&example, "$1").into_owned(), example]);
    assert!(configs.len() > 2);
    for config in configs {
        let home = Home::new();
        home.write("conf/core-site.xml", "<configuration/>");
        home.write("conf/tez-site.xml", "<configuration/>");
        home.write("web.yml", "");
        home.write("agent.keytab", [5, 2]);
        home.write(
            "c.toml",
            config
                .replace("/etc/hadoop/", "")
                .replace("/etc/spark/", "")
                .replace("/etc/tez/", "")
                .replace("/etc/mrforecast/", "")
                .replace("/var/lib/", ""),
        );
        home.run("check-config c.toml").succeeded();
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    for page in pages() {
        for link in found(r"\]\(([^):]+)\)", &fs::read_to_string(&page).unwrap()) {
            let (path, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let headings = || found("(?m)^#+ (.*)", &fs::read_to_string(&target).unwrap());
            let is_anchor =
                |heading: &String| heading.to_lowercase().replace(' ', "-").replace(['\'', ',', '`'], "") == anchor;
            assert!(target.exists() && (anchor.is_empty() || headings().iter().any(is_anchor)), "{page:?}: {link}");
        }
    }
}

/// A reader who follows a page from top to bottom, in a folder that has the repository's `tests`.
///
/// In a `console` block, a line that begins with `$ ` is a command, and the lines below it are its standard output. A
/// `toml` block that begins with `# NAME` is saved under that name.
struct Reader {
    daemon: Option<Daemon>,
    home: Home,
    commands_run: usize,
}

impl Reader {
    fn follow(page: &str) -> Self {
        let mut reader = Self { daemon: None, home: Home::new(), commands_run: 0 };
        reader.home.link("tests", &repository().join("tests"));
        for block in Regex::new(r"(?s)```(\w+)\n(.*?)```").unwrap().captures_iter(page) {
            let text = &block[2];
            match &block[1] {
                "toml" => reader.home.write(text.lines().next().unwrap().strip_prefix("# ").unwrap(), text),
                "sh" => text.lines().for_each(|command| reader.run(command, "")),
                "console" => {
                    for example in format!("\n{}", text.trim_end()).split("\n$ ").skip(1) {
                        let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
                        reader.run(command, shown);
                    }
                }
                language => panic!("a block of {language} cannot be checked"),
            }
        }
        reader
    }

    fn run(&mut self, command: &str, shown: &str) {
        // These two build the binary and run this test.
        if command.starts_with("cargo install ") || command.starts_with("cargo test ") {
            return;
        }
        self.commands_run += 1;
        if let Some(rest) = command.strip_prefix("curl -s http://127.0.0.1:19886/") {
            let (path, pattern) = rest.split_once(" | grep ").unwrap();
            let pattern = Regex::new(pattern.trim_matches('\'')).unwrap();
            return self.wait_for(command, shown, || {
                let body = self.daemon.as_ref().unwrap().get(path).1;
                body.split_inclusive('\n').filter(|line| pattern.is_match(line)).collect()
            });
        }
        let arguments = command.strip_prefix("mrforecast ").or(command.strip_prefix("cargo run --release -- "));
        let arguments = arguments.unwrap_or_else(|| panic!("`{command}` cannot be run"));
        if let Some(flags) = arguments.strip_prefix("serve ") {
            // This takes a free port in place of the default one.
            self.daemon.insert(Daemon::start(&self.home, flags)).caught_up();
            return;
        }
        let printed = || self.home.run(arguments).succeeded().stdout;
        if arguments.starts_with("deadlines ") {
            self.wait_for(command, shown, printed);
        } else {
            compare(command, shown, &printed()).unwrap_or_else(|difference| panic!("{difference}"));
        }
    }

    /// For output that comes from the daemon, which evaluates deadlines and plans in the background.
    fn wait_for(&self, command: &str, shown: &str, printed: impl Fn() -> String) {
        assert!(self.daemon.is_some(), "`{command}` needs the daemon");
        eventually(|| compare(command, shown, &printed()));
    }
}

/// In the shown output, `...` on a line of its own stands for any lines, and within a line for any text.
fn compare(command: &str, shown: &str, printed: &str) -> Result<(), String> {
    let line_pattern = |line: &str| match line {
        "..." => r"(?:.*\n)*".to_owned(),
        _ => regex::escape(line).replace(r"\.\.\.", ".*") + r"\n",
    };
    let pattern: String = shown.trim_end().lines().map(line_pattern).collect();
    if Regex::new(&format!("^{pattern}$")).unwrap().is_match(printed) {
        Ok(())
    } else {
        Err(format!("the manual shows\n$ {command}\n{shown}\nbut it prints\n{printed}"))
    }
}

#[test]
fn the_tutorial_shows_what_its_commands_print() {
    assert!(Reader::follow(&read("docs/tutorial.md")).commands_run >= 9);
}

#[test]
fn the_readme_shows_what_its_examples_print_on_the_sample() {
    let readme = read("README.md");
    let (on_the_sample, _) = readme.split_once("\n## On your own cluster\n").unwrap();
    assert!(Reader::follow(on_the_sample).commands_run >= 4);
}
