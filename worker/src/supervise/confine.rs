//! `woodward confine SANDBOX PROGRAM [ARGUMENT…]`: how git is made to start a filter in the sandbox.

use std::{ffi::OsString, io, process::ExitCode};

use woodward_process::sandbox;

pub fn confine(json: &OsString, program: &OsString, args: &[OsString]) -> ExitCode {
    let run = || -> io::Result<_> {
        let (mut command, _temp) = sandbox::command(Some(&serde_json::from_slice(json.as_encoded_bytes())?), program)?;
        command.args(args).status()
    };
    match run() {
        Ok(status) => status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from),
        Err(error) => {
            crate::files::complain(format_args!("cannot start {} in the sandbox: {error}", program.display()));
            ExitCode::FAILURE
        }
    }
}
