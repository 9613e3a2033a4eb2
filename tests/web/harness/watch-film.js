// Plays a film that the map has saved.

export const FRAMES_A_SECOND = 30;

/** The film's length, and the `[red, green, blue]` of each `[share of its length, x, y]`, with the spot in tiles. */
export async function watch(browser, bytes, zoom, spots) {
  const page = await browser.newPage();
  const look = async ([base64, spots, zoom, framesASecond]) => {
    const video = document.createElement("video");
    const happens = (event) =>
      new Promise((resolve, reject) => {
        video.addEventListener(event, resolve, { once: true });
        video.onerror = () => reject(new Error(video.error.message));
      });
    video.src = URL.createObjectURL(new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]));
    await happens("loadeddata");
    const context = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
    const colours = [];
    for (const [share, x, y] of spots) {
      video.currentTime = Math.min(share * video.duration, 3600) || 0;
      await happens("seeked");
      // The picture may still be the one from before the seek.
      let frame = new VideoFrame(video);
      while (Math.abs(frame.timestamp / 1e6 - video.currentTime) > 1.2 / framesASecond) {
        frame.close();
        await new Promise(requestAnimationFrame);
        frame = new VideoFrame(video);
      }
      context.drawImage(frame, 0, 0);
      frame.close();
      const { data } = context.getImageData(video.videoWidth / 2 + x * zoom, video.videoHeight / 2 + y * zoom, 1, 1);
      colours.push([...data.slice(0, 3)]);
    }
    return { seconds: video.duration, colours };
  };
  return page.evaluate(look, [bytes.toString("base64"), spots, zoom, FRAMES_A_SECOND]).finally(() => page.close());
}
