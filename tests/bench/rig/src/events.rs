//! The same messages into a bare JetStream queue and into a running coordinator's, each until the queue is empty.

use std::time::{Duration, Instant};

use async_nats::{
    HeaderMap,
    jetstream::{
        self, Context,
        consumer::{PullConsumer, pull},
        stream::{Config, RetentionPolicy},
    },
};
use futures_util::{StreamExt, TryStreamExt};
use serde_json::json;
use woodward_proto::{Offer, Subjects, TOKEN_HEADER};

use crate::Outcome;

const BARE: &str = "bare";
/// Messages that are published and not yet acknowledged by the server.
const WINDOW: usize = 256;
const EVENT: &str = r#"{"event": "PROGRESS_UPDATE", "current_step": "Running the tests"}"#;

/// Takes one packet for each round, since an attempt may send only so many events.
pub async fn run(url: &str, project: &str, count: usize, rounds: usize) -> Outcome {
    let (context, subjects) = (jetstream::new(async_nats::connect(url).await?), Subjects::new(project));
    let queue = Config { name: BARE.into(), retention: RetentionPolicy::WorkQueue, ..Config::default() };
    let consumer = pull::Config { durable_name: Some(BARE.into()), ..pull::Config::default() };
    let mut bare = context.create_stream(queue).await?.create_consumer(consumer).await?.messages().await?;
    tokio::spawn(async move {
        while bare.try_next().await?.ok_or("the queue ended")?.ack().await.is_ok() {}
        Ok::<_, async_nats::Error>(())
    });

    let packets: PullConsumer = context.get_consumer_from_stream("Backend", subjects.work_stream()).await?;
    let mut packets = packets.messages().await?;
    let mut pairs = Vec::new();
    for _ in 0..rounds {
        let offer: Offer = serde_json::from_slice(&packets.try_next().await?.ok_or("no packet came")?.payload)?;
        let baseline = pour(&context, BARE, BARE, &offer, count).await?;
        let woodward = pour(&context, &subjects.inbox_stream(), &offer.events_subject, &offer, count).await?;
        pairs.push([woodward, baseline]);
    }
    Ok(json!(pairs))
}

/// Gives messages a second. A message leaves a work queue when its consumer acknowledges it.
async fn pour(context: &Context, stream: &str, subject: &str, offer: &Offer, count: usize) -> Outcome<f64> {
    let mut stream = context.get_stream(stream).await?;
    let start = Instant::now();
    let publish = |number| async move {
        let mut headers = HeaderMap::new();
        headers.insert(TOKEN_HEADER, offer.token.as_str());
        headers.insert("Nats-Msg-Id", format!("{}-{number}", offer.packet.ticket.id));
        context.publish_with_headers(subject.to_owned(), headers, EVENT.into()).await?.await.map(drop)
    };
    futures_util::stream::iter(0..count).map(publish).buffered(WINDOW).try_collect::<()>().await?;
    while stream.info().await?.state.messages > 0 {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    Ok(count as f64 / start.elapsed().as_secs_f64())
}
