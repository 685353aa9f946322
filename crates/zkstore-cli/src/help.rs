//! Where the help differs from what clap would print.

use std::fmt::Write;

use clap::Command;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use zkstore::format::Printable;

const JOBS: [(&str, &[&str]); 6] = [
    ("Find and repair damage", &["check", "prestart", "repair", "files"]),
    ("Free disk space", &["purge", "compact"]),
    ("Get data back", &["restore", "undo", "export", "import"]),
    ("Keep copies", &["backup", "archive", "mirror"]),
    ("Look inside", &["find", "ls", "get", "stat", "du", "sessions", "history", "log", "diff"]),
    ("Set up your shell", &["completions", "man"]),
];

/// Clap has no headings for commands, so their list goes into the template.
pub(crate) fn grouped_by_job(cli: Command) -> Command {
    let (heading, literal) = (*cli.get_styles().get_header(), *cli.get_styles().get_literal());
    let mut list = String::new();
    for (job, names) in JOBS {
        let _ = writeln!(list, "{heading}{job}:{heading:#}");
        for name in names {
            let about =
                cli.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
            let _ = writeln!(list, "  {literal}{name:<11}{literal:#}  {about}");
        }
        list.push('\n');
    }
    cli.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}

/// Clap repeats a wrong argument as it came, with any control characters.
pub(crate) fn fit_to_print(mut error: clap::Error) -> clap::Error {
    // It suggests passing the word as a value after `--`, which is never what was meant.
    if matches!(error.kind(), ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand) {
        error.remove(ContextKind::Suggested);
    }
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidSubcommand, ContextKind::InvalidValue]
    {
        if let Some(ContextValue::String(typed)) = error.get(kind) {
            let escaped = Printable(typed.as_bytes()).to_string();
            error.insert(kind, ContextValue::String(escaped));
        }
    }
    error
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_has_one_job_and_a_line_that_fits() {
        let cli = crate::Cli::command();
        let mut commands = Vec::from_iter(cli.get_subcommands().map(clap::Command::get_name));
        let mut listed = super::JOBS.map(|(_, names)| names).concat();
        commands.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, commands);
        for command in cli.get_subcommands() {
            let about = command.get_about().unwrap().to_string();
            assert!(about.len() <= 65, "{about}");
        }
    }
}
