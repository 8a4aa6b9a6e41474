// Turns a drag across a chart into a range of whole buckets, and a click into the nearest point's range.

// A pointer that moves less than this has clicked.
const leastDragPx = 6;

function open(link, from, to) {
  const url = new URL(link, location.href);
  const text = (ms) => new Date(ms).toISOString().replace(/(:00)?\.000Z$/, "Z");
  url.searchParams.set("from", text(from));
  url.searchParams.set("to", text(to));
  location.assign(url);
}

// axisOf converts between times and places, which are shares of the picture's width.
function axisOf(picture) {
  const [from, to, left, right] = ["from", "to", "left", "right"].map((name) => Number(picture.dataset[name]));
  const clamp = (place) => Math.min(Math.max(place, left), right);
  return {
    timeAt(event) {
      const box = picture.getBoundingClientRect();
      return from + ((clamp((event.clientX - box.left) / box.width) - left) / (right - left)) * (to - from);
    },
    placeOf: (time) => clamp(left + ((time - from) / (to - from)) * (right - left)),
    end: to,
  };
}

addEventListener("pointerdown", (down) => {
  const picture = down.target.closest(".picture[data-from]");
  if (!picture || down.button !== 0) return;
  const figure = picture.parentElement.dataset;
  const bucket = Number(figure.bucket);
  const edges = figure.edges?.split(" ").map(Number);
  const axis = axisOf(picture);
  const anchor = axis.timeAt(down);
  const brush = Object.assign(document.createElement("div"), { className: "brush" });
  const hasDragged = (event) => Math.abs(event.clientX - down.clientX) >= leastDragPx;

  function rangeTo(event) {
    const [low, high] = [anchor, axis.timeAt(event)].sort((a, b) => a - b);
    const from = Math.floor(low / bucket) * bucket;
    // The axis ends where the last point starts.
    return [from, edges && high >= axis.end ? edges.at(-1) : Math.max(from + bucket, Math.ceil(high / bucket) * bucket)];
  }

  function openPoint() {
    const distances = edges.slice(0, -1).map((start) => Math.abs(start - anchor));
    const nearest = distances.indexOf(Math.min(...distances));
    open(figure.point, edges[nearest], edges[nearest + 1]);
  }

  const gesture = new AbortController();
  const on = (type, listener) => addEventListener(type, listener, { signal: gesture.signal });
  function stop() {
    gesture.abort();
    brush.remove();
  }
  on("pointermove", (event) => {
    if (!hasDragged(event)) return brush.remove();
    const [left, right] = rangeTo(event).map(axis.placeOf);
    Object.assign(brush.style, { left: `${100 * left}%`, width: `${100 * (right - left)}%` });
    picture.append(brush);
  });
  on("pointerup", (event) => {
    stop();
    if (hasDragged(event)) open(figure.zoom, ...rangeTo(event));
    else if (edges) openPoint();
  });
  on("pointercancel", stop);
  on("keydown", (event) => event.key === "Escape" && stop());
});
