// A picture of the messages, in which those that mean the same lie together.

import { get } from "./api.js";
import { intentLink } from "./corpus.js";
import { button, card, counted, fill, h, hint, load, text } from "./dom.js";

const REACH_PIXELS = 12;
const MAX_ZOOM = 40;
const GOLDEN_ANGLE = 137.5;
const darkMode = matchMedia("(prefers-color-scheme: dark)");

export function mapScreen(view) {
  async function content() {
    const { points } = await get(`jobs/${view.job.id}/map`);
    const note = `${counted(points.length, "message")}. Point at one to read it, and click to open its intent. Scroll to zoom, drag to move.`;
    return [scatter(view, points), hint(note)];
  }
  const area = load(h("div"), content, "Laying out the messages. The first time takes a few seconds…");
  return [h("h1.title", {}, "Map"), card(null, area)];
}

function scatter(view, points) {
  const description = "A map of the messages. Arrow keys move it. The overview lists the same intents.";
  const canvas = h("canvas", { role: "img", tabindex: 0, "aria-label": description });
  const tip = h("div.tip", { hidden: true });
  const labels = view.clusters.map((cluster, index) => label(cluster, index, points)).filter(Boolean);
  const hues = new Map(labels.map(({ cluster, hue }) => [cluster.id, hue]));
  const camera = { x: 0.5, y: 0.5, zoom: 1 };
  let hovered, drag;

  const scale = () => [0.9 * camera.zoom * canvas.clientWidth, 0.9 * camera.zoom * canvas.clientHeight];
  function placer() {
    const [[wide, high], x, y] = [scale(), canvas.clientWidth / 2, canvas.clientHeight / 2];
    return (point) => [x + (point.x - camera.x) * wide, y + (point.y - camera.y) * high];
  }

  function draw() {
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    const [pen, place] = [canvas.getContext("2d"), placer()];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const radius = Math.min(6, (points.length < 600 ? 4 : 2.5) * camera.zoom ** 0.3);
    for (const point of points) {
      const hue = hues.get(point.cluster_id);
      pen.globalAlpha = hovered && hovered.cluster_id !== point.cluster_id ? 0.2 : 0.85;
      pen.fillStyle = `oklch(${darkMode.matches ? 0.75 : 0.65} ${hue === undefined ? 0 : 0.15} ${hue ?? 0})`;
      pen.beginPath();
      pen.arc(...place(point), hue === undefined ? 0.6 * radius : radius, 0, 2 * Math.PI);
      pen.fill();
    }
    drawLabels(pen, labels, place, canvas);
  }

  function pan(right, down) {
    const [wide, high] = scale();
    camera.x = Math.min(1, Math.max(0, camera.x - right / wide));
    camera.y = Math.min(1, Math.max(0, camera.y - down / high));
  }

  function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
    const next = Math.min(MAX_ZOOM, Math.max(1, camera.zoom * factor));
    const growth = next / camera.zoom - 1;
    camera.zoom = next;
    pan((canvas.clientWidth / 2 - x) * growth, (canvas.clientHeight / 2 - y) * growth);
    draw();
  }

  function hover({ offsetX, offsetY }) {
    const place = placer();
    const distances = points.map(place).map(([x, y]) => Math.hypot(x - offsetX, y - offsetY));
    const least = Math.min(REACH_PIXELS, ...distances);
    hovered = points[distances.indexOf(least)];
    tip.hidden = !hovered;
    canvas.style.cursor = hovered?.cluster_id ? "pointer" : "";
    if (hovered) fill(tip, h("strong", {}, text(view.byId.get(hovered.cluster_id)?.name ?? "Unassigned")), h("p", { dir: "auto" }, hovered.text));
    tip.style.left = `${Math.max(0, Math.min(offsetX + 14, canvas.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${offsetY + (offsetY > canvas.clientHeight / 2 ? -14 - tip.offsetHeight : 14)}px`;
  }

  const handlers = {
    pointerdown(event) {
      drag = { x: event.offsetX, y: event.offsetY, length: 0 };
      canvas.setPointerCapture(event.pointerId);
      hover(event);
    },
    pointermove(event) {
      if (drag) {
        const [right, down] = [event.offsetX - drag.x, event.offsetY - drag.y];
        pan(right, down);
        drag = { x: event.offsetX, y: event.offsetY, length: drag.length + Math.hypot(right, down) };
      } else hover(event);
      draw();
    },
    pointerup() {
      const cluster = drag?.length < 5 && view.byId.get(hovered?.cluster_id);
      drag = null;
      if (cluster) location.hash = intentLink(view, cluster);
    },
    pointerleave() {
      [hovered, tip.hidden] = [null, true];
      draw();
    },
    wheel(event) {
      event.preventDefault();
      zoom(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
    },
    keydown(event) {
      const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
      if (!step) return;
      event.preventDefault();
      pan(...step);
      draw();
    },
  };
  for (const [type, handler] of Object.entries(handlers)) canvas.addEventListener(type, handler, { passive: false });
  new ResizeObserver(draw).observe(canvas);
  darkMode.onchange = draw;

  const controls = h(
    "div.actions",
    {},
    button("+", () => zoom(1.5), { "aria-label": "Zoom in", "aria-keyshortcuts": "+" }),
    button("−", () => zoom(1 / 1.5), { "aria-label": "Zoom out", "aria-keyshortcuts": "-" }),
    button("Reset", () => draw(Object.assign(camera, { x: 0.5, y: 0.5, zoom: 1 }))),
  );
  return h("div.map", {}, canvas, tip, controls);
}

/** Above most of its points. Strays do not pull it away. */
function label(cluster, index, points) {
  const own = points.filter((point) => point.cluster_id === cluster.id);
  const quantile = (axis, share) => own.map((point) => point[axis]).sort((a, b) => a - b)[Math.floor(share * own.length)];
  return own.length > 0 && { cluster, hue: (180 + index * GOLDEN_ANGLE) % 360, x: quantile("x", 0.5), y: quantile("y", 0.15) };
}

/** Largest first; one that would cover another waits for a closer zoom. */
function drawLabels(pen, labels, place, canvas) {
  const style = getComputedStyle(canvas);
  Object.assign(pen, { globalAlpha: 1, font: `600 12px ${style.fontFamily}`, textAlign: "center", lineWidth: 4, lineJoin: "round" });
  Object.assign(pen, { fillStyle: style.color, strokeStyle: style.backgroundColor });
  const drawn = [];
  for (const each of labels) {
    const [[x, y], half] = [place(each), pen.measureText(each.cluster.name).width / 2 + 6];
    const left = x < 0 || x > canvas.clientWidth ? x : Math.min(canvas.clientWidth - half, Math.max(half, x));
    if (drawn.some((other) => Math.abs(other.left - left) < other.half + half && Math.abs(other.y - y) < 20)) continue;
    drawn.push({ left, y, half });
    pen.strokeText(each.cluster.name, left, y - 9);
    pen.fillText(each.cluster.name, left, y - 9);
  }
}
