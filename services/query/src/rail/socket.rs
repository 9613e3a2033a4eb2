//! One connection of the rail tool. Only its latest request is worked on, so nothing queues.

use std::{future::ready, time::Duration};

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use spoor_api::rail::{Answer, Reason};
use spoor_runtime::Grant;
use tokio::time::{Instant, sleep_until, timeout};

use super::{ground::GroundReader, planners::Planners, session::PlanSession};
use crate::reading::{Reader, WantedTerrain};

/// A replica allows few connections, so one that was left open is closed after this long.
const IDLE: Duration = Duration::from_secs(300);
const SEND_WAIT: Duration = Duration::from_secs(10);

/// A close code, and its reason.
type Close = (u16, &'static str);

const GONE: Close = (close_code::NORMAL, "");

/// Serves a connection until it goes, or its token ends.
pub async fn serve(planners: &Planners, mut socket: WebSocket, reader: Reader, wanted: WantedTerrain, grant: &Grant) {
    let (code, reason) = if let Ok(_permit) = planners.connections.try_acquire() {
        planners.meters.planners.increment(1);
        let close = tokio::select! {
            () = planners.shutdown.cancelled() => (close_code::AWAY, "the server is stopping"),
            ended = grant.ended() => (close_code::POLICY, ended.reason()),
            close = plan(planners, &mut socket, GroundReader::new(reader, wanted)) => close,
        };
        planners.meters.planners.decrement(1);
        close
    } else {
        // A browser cannot read why a handshake was refused, so this is said on the socket.
        let limit = planners.budget.config.rail_plans;
        let detail = format!("this server has its limit of {limit} rail planners; try again later");
        send(planners, &mut socket, &Answer::NoPlan { id: None, reason: Reason::Busy, detail, hints: Vec::new() })
            .await;
        (close_code::AGAIN, "too many planners")
    };
    let closing = async {
        let _ = socket.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
        // Closing with a request unread would reset the connection, and the peer could lose what was sent.
        while let Some(Ok(_)) = socket.recv().await {}
    };
    let _ = timeout(Duration::from_secs(1), closing).await;
}

async fn plan(planners: &Planners, socket: &mut WebSocket, ground: GroundReader) -> Close {
    let mut session = PlanSession::new(planners, ground);
    let mut idle_at = Instant::now() + IDLE;
    loop {
        let answer = tokio::select! {
            biased;
            message = socket.recv() => match message {
                Some(Ok(Message::Text(text))) => {
                    idle_at = Instant::now() + IDLE;
                    session.ask(&text)
                }
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => None,
                Some(Ok(Message::Binary(_))) => return (close_code::UNSUPPORTED, "a request must be text"),
                Some(Err(_)) => return (close_code::PROTOCOL, "a request must be UTF-8 of at most 8 KiB"),
                Some(Ok(Message::Close(_))) | None => return GONE,
            },
            () = ready(()), if session.has_work() => session.work().await,
            () = sleep_until(idle_at) => return (close_code::NORMAL, "nothing was asked for five minutes"),
        };
        if let Some(answer) = answer
            && !send(planners, socket, &answer).await
        {
            return GONE;
        }
    }
}

/// False if the peer has gone, or does not read.
async fn send(planners: &Planners, socket: &mut WebSocket, answer: &Answer) -> bool {
    planners.meters.answered(answer);
    let Ok(text) = serde_json::to_string(answer) else { return false };
    matches!(timeout(SEND_WAIT, socket.send(Message::text(text))).await, Ok(Ok(())))
}
