//! Every answer of query has a bound, and no reader can take another's room.

use serde_json::Value;
use spoor_tests::{Serve, now_ms, until};
use tokio::{io::AsyncWriteExt, net::TcpSocket};

const CUT_OFF: &str = "spoor_query_cut_off_answers_total";

#[tokio::test]
async fn readers_that_stall_on_small_answers_make_way_for_one_who_reads() {
    let spoor = Serve::start(&[]).await;
    let to_ms = now_ms() / 1000 * 1000 - 1;
    let path = format!("/v1/activity?from={}&to={to_ms}&step=1000", to_ms - 4_899_999);
    let buckets = |answer: Value| answer["buckets"].as_array().unwrap().len();
    let whole = spoor.api.get(&path).await;

    // Their answers come to 40 MiB.
    let (address, mut stalled) = (spoor.api.query.trim_start_matches("http://").parse().unwrap(), Vec::new());
    for _ in 0..(40 << 20) / whole.body.len() {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(4096).unwrap();
        let mut connection = socket.connect(address).await.unwrap();
        connection.write_all(format!("GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n").as_bytes()).await.unwrap();
        connection.readable().await.unwrap();
        stalled.push(connection);
    }
    until("the first reader's reset", async || stalled[0].take_error().unwrap().is_some()).await;
    assert!((1.0..stalled.len() as f64 / 2.0).contains(&spoor.service.metric(CUT_OFF).await));
    assert_eq!(buckets(spoor.api.get(&path).await.json(200)), buckets(whole.json(200)));
}
