//! Sends one file of tiles or tags.
//!
//! Tags go in parts that are named after what they hold, as positions do. Chunks go without a mark, since the server
//! stores nothing for one that it has, and so a second import brings back exactly what was erased or lost.

use std::mem::take;

use anyhow::{Result, anyhow};
use ring::digest;
use spoor_api::events::{Heartbeat, Posted};
use spoor_client::{batch::Batch, output::count};
use spoor_datasets::tags::MAX_TEXT_BYTES;
use spoor_model::{BackfillId, InstanceId, Surface, WorldId};
use spoor_runtime::now_ms;

use super::{canvas::Canvas, clock::Clock, database::MapFile, dater::Dater, tags::Tags, tiles::Tiles};
use crate::import::{
    parts::backfill_id,
    upload::{Failure, Report, Uploader},
};

/// Even with the longest texts, so many stay within the limit of a body.
const TAGS_PER_PART: usize = 1000;

impl Uploader<'_> {
    /// Says that a world was running at a time.
    pub async fn name_world(&mut self, instance: &InstanceId, world: &WorldId, time_ms: i64) -> Result<()> {
        let (world_id, time_ms, mut batch) = (Some(world.to_string()), Some(time_ms), Batch::default());
        batch.push(&Posted::Heartbeat(Heartbeat { world_id, time_ms, ..Heartbeat::default() }));
        let mut report = Report::default();
        self.send_part(instance, &format!("world {world}"), batch, &mut report).await?;
        report.first_reason.map_or(Ok(()), |reason| Err(anyhow!("--world was rejected, because {reason}")))
    }

    pub async fn upload_map(
        &mut self,
        file: &MapFile,
        (surface, force): &(Surface, String),
        clock: &Clock,
    ) -> Result<Report, Failure> {
        let ascents = file.ascents().map_err(Failure::File)?;
        let mut dater = Dater::new(clock, &ascents, clock.limit(file.written(), now_ms() / 1000));
        let report = match file.name.tile {
            Some(tile) => self.upload_tiles(file, Canvas::new(surface, tile), &mut dater).await?,
            None => self.upload_tags(file, surface, force, &mut dater).await?,
        };
        if ascents.span().is_none() && report.rejected == 0 && report.damage.bytes > 0 {
            return Err(Failure::File(anyhow!("there is no sound record in its {}", count(file.length, "byte"))));
        }
        Ok(Report { guesses: dater.guesses, ..report })
    }

    async fn upload_tiles(
        &mut self,
        file: &MapFile,
        mut canvas: Canvas<'_>,
        dater: &mut Dater<'_>,
    ) -> Result<Report, Failure> {
        let mut tiles = Tiles::new(file.scanner().map_err(Failure::File)?);
        let (mut report, mut batch, instance) = (Report::default(), Batch::default(), &file.name.instance);
        while let Some(record) = tiles.next().map_err(Failure::File)? {
            canvas.paint(dater.date(record.tick), record.paint, &mut batch);
            if batch.is_half_full() {
                self.send_chunks(instance, take(&mut batch), &mut report).await.map_err(Failure::Server)?;
            }
        }
        canvas.finish(&mut batch);
        self.send_chunks(instance, batch, &mut report).await.map_err(Failure::Server)?;
        if canvas.uncharted > 0 {
            let chunks = count(canvas.uncharted, "chunk");
            report.notes.push(format!("it recolours {chunks} that it has not charted; the other pixels are black"));
        }
        Ok(Report { damage: tiles.scanner.damage, ..report })
    }

    async fn send_chunks(&mut self, instance: &InstanceId, batch: Batch, report: &mut Report) -> Result<()> {
        if !batch.is_empty() {
            let answer = self.producer(instance, &BackfillId::new("import")?)?.deliver_whole(None, &batch).await?;
            self.reached = true;
            report.chunks += answer.accepted as u64;
            report.add_refusals(answer);
        }
        Ok(())
    }

    async fn upload_tags(
        &mut self,
        file: &MapFile,
        surface: &Surface,
        force: &str,
        dater: &mut Dater<'_>,
    ) -> Result<Report, Failure> {
        let mut tags = Tags::new(file.scanner().map_err(Failure::File)?);
        let (instance, name) = (&file.name.instance, file.path.file_name().unwrap_or_default().to_string_lossy());
        let (mut report, mut batch, mut cut) = (Report::default(), Batch::default(), 0);
        while let Some(change) = tags.next().map_err(Failure::File)? {
            cut += u64::from(change.is_cut());
            batch.push(&change.event(surface, force, dater.date(change.tick)));
            if batch.len() == TAGS_PER_PART {
                self.send_part(instance, &name, take(&mut batch), &mut report).await.map_err(Failure::Server)?;
            }
        }
        self.send_part(instance, &name, batch, &mut report).await.map_err(Failure::Server)?;
        if cut > 0 {
            report.notes.push(format!("{} cut to {MAX_TEXT_BYTES} bytes", count(cut, "text")));
        }
        let (rejected, first_reason) = (report.rejected + tags.unusable, tags.first_fault.or(report.first_reason));
        Ok(Report { damage: tags.scanner.damage, rejected, first_reason, ..report })
    }

    /// Sends a backfill of one request.
    async fn send_part(&mut self, instance: &InstanceId, name: &str, batch: Batch, report: &mut Report) -> Result<()> {
        if !batch.is_empty() {
            let mut hash = digest::Context::new(&digest::SHA256);
            hash.update(format!("{instance}\n").as_bytes());
            hash.update(&batch.body(0..batch.len()));
            let mut answer = self.producer(instance, &backfill_id(hash, name)?)?.deliver_whole(Some(0), &batch).await?;
            self.reached = true;
            report.tags += answer.accepted as u64;
            answer.take_erased();
            report.add_refusals(answer);
        }
        Ok(())
    }
}
