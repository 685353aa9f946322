//! The `zkstore` command.

mod args;
mod commands;
mod failure;
mod output;

use std::process::ExitCode;

use clap::Parser;

/// Restore, inspect and repair Apache ZooKeeper data directories
///
/// Exits 0 when done; 1 when the data is damaged, differs, or cannot give what was asked; and 2 for
/// wrong arguments or an I/O error.
#[derive(Debug, Parser)]
#[command(name = "zkstore", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    /// Print JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let mut out = output::Output::new(cli.json);
    let outcome = cli.command.run(&mut out);
    let flushed = out.flush();
    let exit = outcome.and_then(|exit| flushed.map(|()| exit));
    exit.unwrap_or_else(|error| failure::report(&error)).into()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn arguments_do_not_clash() {
        super::Cli::command().debug_assert();
    }
}
