//! Writes to the terminal, for all but `export` and the JSON log: results to stdout, progress and errors to stderr.
//!
//! Renderers always style their text. The styles are taken out here when the stream wants plain output.

use std::{
    io::{self, IsTerminal, Write},
    sync::{LazyLock, Mutex, PoisonError},
    time::Duration,
};

use indicatif::ProgressBar;
use serde::Serialize;
use tracing_subscriber::EnvFilter;
use woodward_proto::Problem;

use crate::{
    error::{Error, Exit, Result},
    json_log,
    render::{self, text},
};

static STDOUT_IS_RICH: LazyLock<bool> = LazyLock::new(|| is_rich(&io::stdout()));
static STDERR_IS_RICH: LazyLock<bool> = LazyLock::new(|| is_rich(&io::stderr()) && !json_log::is_on());
/// The live display, which must step aside for every other line.
static DISPLAY: Mutex<String> = Mutex::new(String::new());

fn is_rich(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

fn write(mut stream: impl Write, styled: &str, is_rich: bool) -> io::Result<()> {
    let mut shown = if is_rich { styled.to_owned() } else { text::plain(styled) };
    if !shown.is_empty() && !shown.ends_with('\n') {
        shown.push('\n');
    }
    stream.write_all(shown.as_bytes())?;
    stream.flush()
}

/// Prints a command's result. A closed pipe changes nothing, so that the exit code still tells the outcome.
pub fn result(styled: &str) -> Result<Exit> {
    match write(io::stdout().lock(), styled, *STDOUT_IS_RICH) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(stdout_error(cause)),
        _ => Ok(Exit::Success),
    }
}

/// Prints a part of a long result. A closed pipe ends the command.
pub fn part(styled: &str) -> Result<()> {
    write(io::stdout().lock(), styled, *STDOUT_IS_RICH).map_err(stdout_error)
}

pub fn json(value: &impl Serialize) -> Result<Exit> {
    result(&text::json(value))
}

pub fn stdout_error(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::BrokenPipe => Error::closed_pipe(),
        _ => Error::io("cannot write to stdout", &cause),
    }
}

/// Prints to stderr. If that fails there is nobody left to tell, and the work goes on.
pub fn note(styled: &str) {
    if styled.is_empty() {
        return;
    }
    if json_log::is_on() {
        return json_log::note(&text::plain(styled));
    }
    redraw(&format!("{}\n", styled.strip_suffix('\n').unwrap_or(styled)), None);
}

/// Erases the live display, prints the lines, and draws the display again. The cursor always rests at the start of an
/// empty line, so the `^C` that a terminal echoes cannot wrap and put the count of lines out.
fn redraw(lines: &str, new_display: Option<String>) {
    let mut display = DISPLAY.lock().unwrap_or_else(PoisonError::into_inner);
    let erase = match display.lines().count() {
        0 => String::new(),
        height => format!("\r\x1b[{height}A\x1b[J"),
    };
    if let Some(new_display) = new_display {
        *display = new_display;
    }
    let all = format!("{erase}{lines}{display}");
    let _ = io::stderr().write_all(if *STDERR_IS_RICH { all } else { text::plain(&all) }.as_bytes());
}

pub fn warning(message: &str) {
    note(&render::problems::warning(message));
}

pub fn problems(problems: &[Problem]) {
    note(&render::problems::all(problems));
}

/// The live display stays on the terminal for as long as this lives.
pub struct Display(());

impl Display {
    /// Opens the display, or returns none if stderr cannot show one.
    pub fn open() -> Option<Self> {
        if *STDERR_IS_RICH { Some(Self(())) } else { None }
    }

    /// Draws the display. `render` gets the terminal's rows. Its lines are cut so that none wraps.
    pub fn draw(&self, render: impl FnOnce(usize) -> String) {
        let (rows, columns) = console::Term::stderr().size();
        let width = usize::from(columns).saturating_sub(1);
        let fit = |line: &str| format!("{}\n", console::truncate_str(line, width, "…"));
        redraw("", Some(render(rows.into()).lines().map(fit).collect()));
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        redraw("", Some(String::new()));
    }
}

/// Returns a line on the terminal that says what takes so long, until it is dropped.
pub fn waiting(what: &str) -> Option<ProgressBar> {
    STDERR_IS_RICH.then(|| {
        let spinner = ProgressBar::new_spinner().with_message(what.to_owned());
        spinner.enable_steady_tick(Duration::from_millis(100));
        spinner
    })
}

/// Sends Woodward's own warnings to stderr. `WOODWARD_LOG` takes a `tracing` filter for more.
pub fn start_logger() {
    if json_log::is_on() {
        return json_log::start();
    }
    let filter = EnvFilter::try_from_env("WOODWARD_LOG").unwrap_or_else(|_| EnvFilter::new("woodward=warn"));
    let is_verbose = std::env::var_os("WOODWARD_LOG").is_some();
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_ansi(false).with_writer(|| LogLines);
    if is_verbose { logger.init() } else { logger.without_time().with_target(false).init() }
}

struct LogLines;

impl Write for LogLines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        note(text::plain(&String::from_utf8_lossy(line)).trim());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
