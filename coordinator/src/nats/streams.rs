//! The settings of the streams that more than one part of Woodward creates.

use async_nats::jetstream::stream;
use woodward_proto::Subjects;

/// The consumer through which a coordinator reads the inbox.
pub(crate) const CONSUMER: &str = "coordinator";

pub(crate) fn inbox_config(subjects: &Subjects) -> stream::Config {
    queue_config(subjects.inbox_stream(), vec![subjects.tickets(), subjects.all_events()])
}

pub(crate) fn log_config(subjects: &Subjects) -> stream::Config {
    let (name, subjects) = (subjects.log_stream(), vec![subjects.cluster_log()]);
    stream::Config { name, subjects, deny_delete: true, deny_purge: true, ..Default::default() }
}

/// Describes a stream that keeps each message until it is acknowledged.
pub(crate) fn queue_config(name: String, subjects: Vec<String>) -> stream::Config {
    stream::Config { name, subjects, retention: stream::RetentionPolicy::WorkQueue, ..Default::default() }
}
