//! `woodward dashboard`.

use woodward_coordinator::{DEFAULT_HTTP_ADDRESS, Viewer};

use crate::{
    access,
    error::{Error, Exit, Result},
    interrupts::Interrupts,
    json_log, output,
};

#[derive(clap::Args)]
pub struct Args {
    /// The host and port [default: `listen` under [http], or 127.0.0.1:7171]
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
}

pub async fn run(args: Args) -> Result<Exit> {
    let mut project = access::project()?;
    if project.settings.cluster.is_none() {
        return Err(Error::usage("this project is not a cluster, so its coordinator serves the dashboard")
            .with_hint("run `woodward serve`, or `woodward run --http 127.0.0.1:7171`"));
    }
    let listen = args.http.or(project.settings.http_listen);
    project.settings.http_listen = listen.or_else(|| Some(DEFAULT_HTTP_ADDRESS.to_owned()));
    let interrupts = Interrupts::listen()?;
    let serve = async {
        let viewer = Viewer::start(project).await?;
        announce(viewer.dashboard());
        viewer.run().await
    };
    tokio::select! {
        Err(error) = serve => Err(error.into()),
        () = interrupts.reach(1) => Ok(Exit::Success),
    }
}

pub fn announce(dashboard: &woodward_coordinator::Dashboard) {
    // A log is kept, and read by others.
    match json_log::is_on().then(|| dashboard.save_url()) {
        None => output::note(&format!("Dashboard: {}", dashboard.url)),
        Some(Ok(file)) => output::note(&format!(
            "Dashboard: http://{}/ (the address with its token is in {})",
            dashboard.address,
            file.display()
        )),
        Some(Err(error)) => output::warning(&format!("the dashboard's token was not saved: {error}")),
    }
    if dashboard.is_exposed {
        output::warning("other machines can reach the dashboard, and its token travels unencrypted");
    }
}
