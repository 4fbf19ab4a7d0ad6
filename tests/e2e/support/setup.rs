//! Describes a project before it exists: its files, settings, backlog and agents.

use std::{fmt::Write, path::PathBuf};

use toml::{Table, Value};

use super::{Disk, Git, Nats, Project, Scratch, Ticket, scratch::write_file, tool};

pub enum Carrier {
    Socket,
    Nats { server: PathBuf },
}

impl Carrier {
    /// None, with a notice, where there is no nats-server.
    pub fn nats() -> Option<Self> {
        tool("bin/nats-server").map(|server| Self::Nats { server })
    }
}

pub struct Setup {
    folder: String,
    carrier: Carrier,
    settings: Table,
    files: Vec<(String, String)>,
    backlog: String,
    scripts: String,
}

/// A project on the `quick` workflow, whose one check passes and whose agents behave.
pub fn quick() -> Setup {
    sdlc().settings("workflow = 'quick'")
}

/// As [`quick`], on the default workflow.
pub fn sdlc() -> Setup {
    let setup = Setup {
        folder: "shop".to_owned(),
        carrier: Carrier::Socket,
        settings: Table::new(),
        files: Vec::new(),
        backlog: String::new(),
        scripts: String::new(),
    };
    setup.settings("project = 'shop'\nchecks = ['sh check.sh']").file("README.md", "# Shop\n").check("true")
}

impl Setup {
    pub fn over(self, carrier: Carrier) -> Self {
        Self { carrier, ..self }
    }

    /// The name of the repository's folder.
    pub fn folder(self, name: &str) -> Self {
        Self { folder: name.to_owned(), ..self }
    }

    /// Puts the repository, its log and its worktrees on a small disk.
    pub fn on(self, disk: &Disk) -> Self {
        let worktrees = format!("worktree_dir = '{}'\nmin_free_disk = '1MB'", disk.join("worktrees").display());
        self.folder(disk.join("shop").to_str().unwrap()).settings(&worktrees)
    }

    /// Merges TOML into `woodward.toml`.
    #[track_caller]
    pub fn settings(mut self, toml: &str) -> Self {
        merge(&mut self.settings, toml.parse().unwrap());
        self
    }

    /// For scripts that stand for something outside the sandbox, such as a crash or the user.
    pub fn unconfined(self) -> Self {
        self.settings("sandbox.mode = 'off'")
    }

    /// A file of the first commit.
    pub fn file(mut self, path: &str, content: &str) -> Self {
        self.files.push((path.to_owned(), content.to_owned()));
        self
    }

    /// The content of `check.sh`, the project's one check.
    pub fn check(self, script: &str) -> Self {
        self.file("check.sh", &format!("{script}\n"))
    }

    /// Adds to `backlog.md`, which the settings then name.
    pub fn ticket(mut self, ticket: Ticket) -> Self {
        self.backlog += &ticket.to_string();
        self.settings("backlog = ['backlog.md']")
    }

    /// Tickets with no dependencies and no paths.
    pub fn tickets(self, ids: &[impl AsRef<str>]) -> Self {
        ids.iter().fold(self, |setup, id| setup.ticket(super::ticket(id.as_ref())))
    }

    /// The shell script of whoever implements the ticket, which may be `*`. The first script that fits is run.
    pub fn implementer(self, ticket: &str, script: &str) -> Self {
        self.script(&format!("implement/*/{ticket}"), script)
    }

    /// The shell script of a role, on every ticket and for every task.
    pub fn role(self, role: &str, script: &str) -> Self {
        self.script(&format!("*/{role}/*"), script)
    }

    fn script(mut self, pattern: &str, script: &str) -> Self {
        writeln!(self.scripts, "{pattern})\n{script}\n;;").unwrap();
        self
    }

    pub fn create(self) -> Project {
        let scratch = Scratch::new();
        let agent = scratch.join("agent.sh");
        write_file(&scratch.join("library.sh"), include_str!("agent.sh"));
        let head = ". \"$E2E_SCRATCH/library.sh\"\nbegin\ncase $task/$WOODWARD_ROLE/$WOODWARD_TICKET in";
        write_file(&agent, format!("{head}\n{}*) behave ;;\nesac\n", self.scripts));

        let mut settings = self.settings;
        if settings.get("agents").and_then(|agents| agents.get("default")).is_none() {
            let default = format!("agents.default = {{ kind = 'command', command = ['sh', '{}'] }}", agent.display());
            merge(&mut settings, default.parse().unwrap());
        }
        // Scripts talk to their test through these folders.
        let sandbox = settings.entry("sandbox").or_insert_with(|| Table::new().into()).as_table_mut().unwrap();
        let writable = sandbox.entry("write").or_insert_with(|| Value::Array(Vec::new())).as_array_mut().unwrap();
        writable.extend(["gates", "notes", "packets"].map(|name| scratch.join(name).to_str().unwrap().into()));
        let nats = match self.carrier {
            Carrier::Socket => None,
            Carrier::Nats { server } => Some(Nats::start(&server)),
        };
        if let Some(nats) = &nats {
            merge(&mut settings, format!("nats.url = '{}'", nats.url).parse().unwrap());
        }

        let root = scratch.join(&self.folder);
        let git = Git::at(&scratch, &root);
        git.init();
        write_file(&root.join("woodward.toml"), settings.to_string());
        if !self.backlog.is_empty() {
            write_file(&root.join("backlog.md"), &self.backlog);
        }
        for (path, content) in &self.files {
            write_file(&root.join(path), content);
        }
        git.run(&["add", "--all"]);
        git.run(&["commit", "--quiet", "-m", "Start the project"]);
        Project::new(scratch, root, nats)
    }
}

fn merge(table: &mut Table, more: Table) {
    for (key, value) in more {
        match (table.get_mut(&key), value) {
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            (_, value) => drop(table.insert(key, value)),
        }
    }
}
