//! The agent's pages, in a real browser.

use serde_json::json;

use crate::support::browser::Browser;
use crate::support::clock::set_clock;
use crate::support::command::Home;
use crate::support::daemon::Daemon;
use crate::support::monitoring::Prometheus;
use crate::support::scenarios::{agent_with_pipeline, busy_agent, troubled_nights};
use crate::support::yarn_job::ID;
use crate::support::{eventually, has_program, now_ms};

/// Checks what every page must hold to, in light and in dark.
fn check_page(browser: &Browser, name: &str) {
    let colours = ["light", "dark"].map(|scheme| {
        browser.prefer(scheme);
        browser.screenshot(&format!("{name}-{scheme}"));
        browser.value("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(colours[0], colours[1]);
    let foreign =
        "performance.getEntriesByType('resource').map(it => it.name).filter(it => !it.startsWith(location.origin))";
    assert_eq!([browser.value(foreign), browser.complaints()], [json!([]), json!([])], "{name}");
    assert_eq!(browser.value("document.documentElement.scrollWidth <= innerWidth && !document.scripts.length"), true);
    let scrolls_sideways = "[...document.querySelectorAll('.scroll')].some(it => it.scrollWidth > it.clientWidth)";
    assert_eq!(browser.value(&format!("innerWidth < 500 && {scrolls_sideways}")), false, "{name}");
}

#[test]
fn an_operator_finds_a_program_a_size_and_why_a_deadline_is_at_risk() {
    let Some(browser) = Browser::start() else { return };
    let (home, mock, daemon) = busy_agent("--web.external-url https://proxy.example/hadoop/forecast");
    browser.open(&daemon.url(""));
    assert_eq!(browser.count("tbody tr"), 4);
    check_page(&browser, "programs");
    browser.click("tbody a[href*=wordcount]");
    assert_eq!(browser.value("location.pathname"), "/hadoop/forecast/program");
    assert!(browser.count("figure > svg") == 3 && browser.count("figure > svg circle") > 18);
    assert!(browser.text("main").contains("recommended"));
    check_page(&browser, "program");

    browser.click("main a[href^=what-if]");
    [("maps", "60"), ("map_slots", "20"), ("deadline", "5m")]
        .into_iter()
        .for_each(|(name, text)| browser.fill(name, text));
    browser.click("button");
    for (section, command) in
        [("#time", "predict root.wordcount --map-slots 20"), ("#cluster", "plan root.wordcount --deadline 5m")]
    {
        let printed = home.run(&format!("{command} --maps 60")).succeeded().stdout;
        let time = printed.lines().find_map(|line| line.trim().strip_prefix("time")).unwrap().trim();
        assert!(browser.text(section).contains(time), "{time}: {}", browser.text(section));
    }
    check_page(&browser, "what-if");
    browser.fill("deadline", "7");
    browser.click("button");
    assert!(browser.text("#cluster .problem").contains("needs a unit, as in 7m or 7h"));
    [("maps", ""), ("input_size", "2x"), ("deadline", "7m")]
        .into_iter()
        .for_each(|(name, text)| browser.fill(name, text));
    browser.click("button");
    assert!(
        browser.text("#usual").contains("11 maps") && browser.text("#time").contains("22 maps"),
        "{}",
        browser.text("main")
    );
    browser.fill("deadline", "soon");
    browser.click("button");
    assert!(browser.text("#cluster .problem").contains("expected a duration") && browser.count("#time dl") == 1);

    browser.click("nav a[href=deadlines]");
    check_page(&browser, "deadlines");
    browser.click("tbody a");
    let text = browser.text("main");
    assert!(
        ["nightly count", ID, "lost_slots", "expected", "map slots"].iter().all(|part| text.contains(part)),
        "{text}"
    );
    let consumer = browser.text("#consumers tbody tr");
    assert!([ID, "root.wordcount", "default", "512.0 MiB"].iter().all(|part| consumer.contains(part)), "{consumer}");
    let links = browser.value("[...document.querySelectorAll('main a[rel=noreferrer]')].map(it => it.href)");
    assert_eq!(links, json!(vec![format!("{}/cluster/app/{ID}", mock.url().trim_end_matches('/')); 2]));
    assert!(browser.text("#next-step").contains("largest consumers"));
    check_page(&browser, "deadline");
    for (page, words) in [("running", "9 of 24, 1 running"), ("sources", "holds 72 runs")] {
        browser.click(&format!("nav a[href={page}]"));
        assert!(browser.text("main").contains(words), "{}", browser.text("main"));
        check_page(&browser, page);
    }
}

#[test]
fn an_operator_sees_a_pipelines_timeline_and_tries_a_smaller_queue() {
    let Some(browser) = Browser::start() else { return };
    let (_home, _mock, daemon) = agent_with_pipeline();
    browser.open(&daemon.url("pipelines"));
    check_page(&browser, "pipelines");
    browser.click("tbody a");
    assert_eq!(
        ["#running .under_way", "#running .expected", "#next .bar", "#last .succeeded"].map(|bars| browser.count(bars)),
        [1, 1, 2, 2]
    );
    check_page(&browser, "pipeline");
    browser.click("nav a[href=queues]");
    browser.click("tbody a");
    let plan = browser.text("#plan");
    assert!(plan.contains("6 containers") && plan.contains("unfinished jobs"), "{plan}");
    browser.fill("map_slots", "2");
    browser.click("button");
    assert!(browser.text("#plan").contains("too small"));
    check_page(&browser, "queues");
}

#[test]
fn two_thousand_programs_can_be_searched_and_a_name_stays_text() {
    let Some(browser) = Browser::start() else { return };
    let (home, name) = (Home::new(), "<script>document.title='a'</script><img src=x> & ../?#'");
    let names = (1..2000).map(|number| format!("etl-{number:04}")).chain([name.to_owned()]);
    home.write(
        "runs.csv",
        names.fold("program,seconds,maps,map_slots\n".to_owned(), |csv, name| {
            csv + &format!("{name},60,8,4\n{name},40,8,8\n")
        }),
    );
    home.run("learn runs.csv").succeeded();
    home.write("c.toml", format!("deadlines = [{{ name = {name:?}, program = '<.*', max_duration = '1h' }}]"));
    let daemon = Daemon::start(&home, "--config c.toml");
    browser.open(&daemon.url("?order=name"));
    browser.click("a[rel=next]");
    assert!(browser.count("tbody tr") == 100 && browser.text(".pages").contains("Page 2 of 20"));
    assert_eq!(browser.text("tbody a"), "etl-0100");
    browser.fill("search", "<SCRIPT>");
    browser.click("button");
    daemon.until_sum("deadline_program_info", 1);
    for (link, title) in
        [("tbody a", name), ("main a[href^=deadline]", name), ("dd a", name), ("main a[href^=what-if]", "What if")]
    {
        browser.click(link);
        assert_eq!((browser.text("h1").as_str(), browser.count("script, img")), (title, 0));
        assert!(browser.text("main").contains(name));
    }
    assert_eq!(browser.value("document.forms[0].program.value"), name);
}

#[test]
fn an_empty_list_says_why() {
    let home = Home::new();
    home.write("empty/.keep", "");
    home.write("bad/job_1_0001-1.jhist", "Avro-Json\nnonsense\n");
    for (flags, words) in [
        ("", "No history is named"),
        ("--history gone", "cannot be listed"),
        ("--history empty", "Is it the right place?"),
        ("--history bad", "job_1_0001-1.jhist"),
    ] {
        let daemon = Daemon::start(&home, flags);
        for page in ["", "sources"] {
            eventually(|| Some(daemon.get(page).1).filter(|text| text.contains(words)).ok_or(daemon.get(page).1));
        }
        assert_eq!(["program?name=a", "deadline?name=a", "nowhere"].map(|page| daemon.get(page).0), [404; 3]);
    }
}

#[test]
fn an_alerts_link_leads_to_the_cause_of_the_late_run_on_a_desktop_and_a_phone() {
    let Some(browser) = Browser::start().filter(|_| has_program("prometheus") && has_program("faketime")) else {
        return;
    };
    // The last night ends late, just before now.
    const DAY_MS: i64 = 86_400_000;
    let (home, start_ms) = (Home::new(), (now_ms() - 9 * DAY_MS - 5_520_000) / 60_000 * 60_000);
    troubled_nights(&home, start_ms);
    let due = jiff::Timestamp::from_millisecond(start_ms + 4_800_000).unwrap().strftime("%H:%M").to_string();
    let config = std::fs::read_to_string(home.path("c.toml")).unwrap();
    home.write("c.toml", config.replace("02:20", &due).replace("Europe/Berlin", "UTC"));
    let mut earlier = home.command("serve --listen 127.0.0.1:0 --config c.toml");
    set_clock(&mut earlier, start_ms + 9 * DAY_MS - 3_600_000);
    Daemon::spawn(earlier).until(|page| page.sum("deadlines_evaluated_timestamp_seconds").is_some());
    let daemon = Daemon::start(&home, "--config c.toml");
    daemon.until_state("morning", "missed");
    let prometheus = Prometheus::start(&[&daemon.address], None);
    let annotations = eventually(|| {
        let alerts = prometheus.ask("alerts", &[]);
        let missed = alerts["alerts"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["labels"]["alertname"] == "MrforecastDeadlineMissed");
        missed.map(|it| it["annotations"].clone()).ok_or(alerts.to_string())
    });
    assert!(annotations["description"].as_str().unwrap().contains(&format!("{due}:00 UTC")), "{annotations}");
    for (width, device) in [(1280, "desktop"), (390, "phone")] {
        browser.set_width(width);
        let check = |page: &str| check_page(&browser, &format!("late-{page}-{device}"));
        browser.open(annotations["runbook"].as_str().unwrap());
        assert_eq!(browser.text(":target"), "MrforecastDeadlineMissed");
        check("runbook");
        browser.open(annotations["page"].as_str().unwrap());
        assert!(
            browser.text("main").contains(&format!("finish by {due} every day")) && browser.count("#next-step") == 1
        );
        check("deadline");
        browser.click("#explain");
        assert!(browser.text("#causes td") == "fewer_slots" && browser.text("#outcomes").contains("late"));
        check("occurrence");
        browser.click("#path tr:nth-child(2) a");
        assert!(browser.text("#causes").contains("2 slots, against 8") && browser.count("#timelines rect") == 16);
        check("run");
        let late_run = browser.text("h1");
        browser.click("main a[href^=program]");
        check("program");
        browser.click("figure a:last-of-type");
        assert_eq!(browser.text("h1"), late_run);
        for (page, words) in [(".", "Needs attention"), ("runs", "failed"), ("report", "etl.join")] {
            browser.click(&format!("nav a[href='{page}']"));
            assert!(browser.text("main").contains(words), "{}", browser.text("main"));
            check(if page == "." { "front" } else { page });
        }
    }
}

#[test]
fn an_operator_asks_for_advice_from_a_programs_page_on_a_phone() {
    let Some(browser) = Browser::start() else { return };
    let home = Home::with_sample();
    let daemon = Daemon::start(&home, "");
    browser.set_width(390);
    browser.open(&daemon.url("program?name=root.wordcount"));
    browser.click("main a[href^=advise]");
    browser.fill("deadline", "10m");
    browser.click("button");
    let printed = home.run("advise root.wordcount --deadline 10m --timeout 4m").succeeded().stdout;
    assert!(!printed.is_empty() && browser.text("#advice").contains(printed.trim()), "{}", browser.text("main"));
    check_page(&browser, "advice");
}
