"use strict";
// Adds to a page that can be read without it. Users' text is only ever set as textContent.

const kBarHeight = 20;
const kLowestBar = 1.5;
const kColumnWidth = 2;
const kNarrowestNamed = 50;
const kShortestView = 200;
// How many pixels beside a bar still count as on it.
const kReach = { mouse: 2, touch: 8 };
const kWork = ["copy", "kernel", "warning"];
const kUnits = [[1e9, "s"], [1e6, "ms"], [1e3, "us"], [1, "ns"]];

function addShape(parent, tag, attributes, text = "") {
  const shape = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return shape;
}

// With the digits that tell apart times which are `precision` nanoseconds apart.
function formatTime(time, precision = Math.abs(time) / 100) {
  const [unit, name] = kUnits.find(([size]) => Math.abs(time) >= size) ?? kUnits.at(-1);
  const digits = Math.max(Math.ceil(Math.log10(unit / Math.max(precision, 1))), 0);
  return `${Number((time / unit).toFixed(digits))} ${name}`;
}

const clamp = (value, least, most) => Math.max(Math.min(value, most), least);

// See Plot::draw_rows() for the data.
function readRow(group, labels) {
  let start = 0;
  const bars = JSON.parse(group.dataset.bars).map(([gap, length, label, slices = 1, busy = length]) => {
    start += gap;
    return { start, end: start + length, slices, busy, ...labels[label] };
  });
  return { group, bars, name: group.dataset.name, top: group.transform.baseVal[0].matrix.f };
}

function nearestIndex(items, distanceTo) {
  const distances = items.map(distanceTo);
  return distances.indexOf(distances.reduce((a, b) => Math.min(a, b)));
}

class Timeline {
  constructor(figure) {
    this.svg = figure.querySelector("svg");
    const labels = [...figure.querySelectorAll(".labels > *")].map((label) => (
      { name: label.textContent, detail: label.title, tone: label.className }));
    this.rows = [...figure.querySelectorAll(".row")].map((group) => readRow(group, labels));
    if (this.rows.length === 0) return;
    this.whole = Number(figure.dataset.length);
    this.start = 0;
    this.length = this.whole;
    this.marker = addShape(this.svg, "rect", { class: "chosen", height: kBarHeight, width: 0 });
    this.addControls();
    this.listenToKeys();
    this.listenToPointers();
    new ResizeObserver(() => this.draw()).observe(figure);
  }

  addControls() {
    const controls = document.createElement("div");
    for (const [text, name, action] of [
      ["+", "Zoom in", () => this.zoom(2)],
      ["\u2212", "Zoom out", () => this.zoom(1 / 2)],
      ["\u2190", "Previous bar", () => this.step(-1)],
      ["\u2192", "Next bar", () => this.step(1)],
      ["All", "Show all", () => this.show(0, this.whole)],
    ]) {
      controls.append(Object.assign(document.createElement("button"),
        { textContent: text, title: name, ariaLabel: name, onclick: action }));
    }
    this.readout = controls.appendChild(document.createElement("output"));
    this.readout.textContent = "Point at a bar to name it; click, tap or use the arrow keys to hold it. " +
      "Drag to move; zoom with + and -, or with Ctrl and the wheel.";
    this.svg.after(controls);
    this.svg.setAttribute("role", "application");
    this.svg.tabIndex = 0;
  }

  listenToKeys() {
    const zoomIn = () => this.zoom(2);
    const actions = new Map(Object.entries({
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      ArrowUp: () => this.changeRow(-1),
      ArrowDown: () => this.changeRow(1),
      Home: () => this.choose(this.chosen?.row ?? 0, 0),
      End: () => this.choose(this.chosen?.row ?? 0, Number.MAX_VALUE),
      "+": zoomIn,
      "=": zoomIn,
      "-": () => this.zoom(1 / 2),
      0: () => this.show(0, this.whole),
    }));
    this.svg.addEventListener("keydown", (event) => {
      if (!actions.has(event.key) || event.ctrlKey || event.altKey || event.metaKey) return;
      event.preventDefault();
      actions.get(event.key)();
    });
  }

  listenToPointers() {
    const box = () => this.svg.getBoundingClientRect();
    const timeAt = (event) => this.start + (this.length * (event.clientX - box().left)) / box().width;
    const placeAt = (event) => {
      const y = event.clientY - box().top - kBarHeight / 2;
      const reach = ((kReach[event.pointerType] ?? kReach.mouse) * this.length) / box().width;
      return this.placeAt(nearestIndex(this.rows, (row) => Math.abs(row.top - y)), timeAt(event), reach);
    };
    let held;
    this.svg.addEventListener("pointerdown", (event) => {
      this.svg.setPointerCapture(event.pointerId);
      held = timeAt(event);
      this.chosen = placeAt(event);
      this.name(this.chosen);
    });
    this.svg.addEventListener("pointermove", (event) => {
      if (!this.svg.hasPointerCapture(event.pointerId)) return this.name(placeAt(event));
      this.show(this.start + held - timeAt(event), this.length);
    });
    this.svg.addEventListener("pointerleave", () => this.chosen && this.name(this.chosen));
    this.svg.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY, -50, 50) / 100), timeAt(event));
    }, { passive: false });
  }

  get bar() { return this.chosen && this.barAt(this.chosen); }
  get width() { return this.svg.getBoundingClientRect().width; }

  show(start, length) {
    this.length = clamp(length, Math.min(kShortestView, this.whole), this.whole);
    this.start = clamp(start, 0, this.whole - this.length);
    this.draw();
  }

  // Around the chosen bar, if it is in view.
  zoom(factor, fixed = this.bar?.start) {
    if (!(fixed >= this.start && fixed <= this.start + this.length)) fixed = this.start + this.length / 2;
    const length = clamp(this.length / factor, kShortestView, this.whole);
    this.show(fixed - ((fixed - this.start) * length) / this.length, length);
  }

  step(by) {
    if (this.chosen) this.choose(this.chosen.row, this.chosen.index + (this.chosen.isGap && by < 0 ? 0 : by));
    else this.chooseAt(0, this.start);
  }

  changeRow(by) {
    const row = clamp(this.chosen ? this.chosen.row + by : 0, 0, this.rows.length - 1);
    this.chooseAt(row, Math.max(this.bar?.start ?? 0, this.start));
  }

  // A bar within `reach` of the time, or else the gap after the bar with that index.
  placeAt(row, time, reach) {
    const { bars } = this.rows[row];
    const distanceTo = (bar) => Math.max(bar.start - time, time - bar.end, 0);
    const index = nearestIndex(bars, distanceTo);
    if (distanceTo(bars[index]) <= reach) return { row, index };
    return { row, index: bars.findLastIndex((bar) => bar.start <= time), isGap: true };
  }

  barAt({ row, index, isGap }) {
    const { bars } = this.rows[row];
    if (!isGap) return bars[index];
    const [start, end] = [bars[index]?.end ?? 0, bars[index + 1]?.start ?? this.whole];
    return { name: "A gap", detail: "", start, end, slices: 1, busy: end - start };
  }

  chooseAt(row, time) { this.choose(row, this.placeAt(row, time, Infinity).index); }

  choose(row, index) {
    this.chosen = { row, index: clamp(index, 0, this.rows[row].bars.length - 1) };
    const { start, end } = this.bar;
    if (end < this.start || start >= this.start + this.length) this.show(start - this.length / 2, this.length);
    this.name(this.chosen);
  }

  name(place) {
    this.named = place;
    const { name, detail, start, slices, busy } = this.barAt(place);
    const what = slices > 1 ? `${slices} together, mostly ${name}` : `${name} ${detail}`.trim();
    this.readout.textContent =
      `${what}: starts at ${formatTime(start, 100)} and takes ${formatTime(busy)}. ${this.rows[place.row].name}.`;
    this.drawMarker();
  }

  across(start, end, least = kColumnWidth) {
    const width = this.drawnWidth;
    const xOf = (time) => clamp(((time - this.start) / this.length) * width, -least, width + least);
    const x = xOf(start);
    return { x: start > this.start + this.length ? x : Math.min(x, width - least), width: Math.max(xOf(end) - x, least) };
  }

  draw() {
    this.drawnWidth = this.width;
    if (this.drawnWidth === 0) return;
    for (const row of this.rows) this.drawRow(row);
    for (const cover of this.svg.querySelectorAll(".cover")) {
      const { x, width } = this.across(Number(cover.dataset.start), Number(cover.dataset.end));
      cover.setAttribute("x", x);
      cover.setAttribute("width", width);
    }
    this.drawAxis();
    this.drawMarker();
  }

  // Work that is too thin for a box of its own adds its time to the columns that it lies in.
  drawRow({ group, bars }) {
    group.replaceChildren();
    const count = Math.ceil(this.drawnWidth / kColumnWidth);
    const column = (this.length * kColumnWidth) / this.drawnWidth;
    const filled = new Map();
    for (const bar of bars) {
      if (bar.end < this.start || bar.start > this.start + this.length) continue;
      const length = bar.end - bar.start;
      if (bar.slices === 1 && bar.busy === length && length >= 2 * column) {
        const box = this.across(bar.start, bar.end);
        addShape(group, "rect", { class: `${bar.tone} apart`, height: kBarHeight, ...box });
        if (box.width >= kNarrowestNamed && bar.tone !== "missed")
          addShape(addShape(group, "svg", box), "text", { class: "name", x: 6, y: 14 }, bar.name);
        continue;
      }
      if (!filled.has(bar.tone)) filled.set(bar.tone, new Float64Array(count));
      const from = (bar.start - this.start) / column;
      const to = (bar.end - this.start + 1) / column;
      for (let i = Math.max(Math.floor(from), 0); i < Math.min(to, count); ++i)
        filled.get(bar.tone)[i] += ((Math.min(to, i + 1) - Math.max(from, i)) * (bar.busy + 1)) / (length + 1);
    }
    const tops = new Float64Array(count).fill(kBarHeight);
    for (const [tone, shares] of [...filled].sort(([a], [b]) => a.localeCompare(b))) {
      shares.forEach((share, i) => {
        if (share === 0) return;
        const height = kWork.includes(tone) ? clamp(kBarHeight * share, kLowestBar, kBarHeight) : kBarHeight;
        tops[i] = Math.max(tops[i] - height, 0);
        addShape(group, "rect", { class: tone, x: i * kColumnWidth, y: tops[i], width: kColumnWidth, height });
      });
    }
  }

  drawAxis() {
    const axis = this.svg.querySelector(".axis");
    axis.replaceChildren();
    addShape(axis, "line", { x2: "100%" });
    const room = (this.length * 90) / this.drawnWidth;
    const power = 10 ** Math.floor(Math.log10(Math.max(room, 1)));
    const step = power * [1, 2, 5, 10].find((digit) => digit * power >= room);
    for (let time = Math.ceil(this.start / step) * step; time < this.start + this.length - room / 2; time += step) {
      const { x } = this.across(time, time);
      addShape(axis, "line", { x1: x, x2: x, y2: 8 });
      addShape(axis, "text", { x, y: 19 }, time === 0 ? "0" : formatTime(time, step));
    }
  }

  drawMarker() {
    if (!this.named) return;
    const { start, end } = this.barAt(this.named);
    const box = { y: this.rows[this.named.row].top, ...this.across(start, end) };
    for (const [name, value] of Object.entries(box)) this.marker.setAttribute(name, value);
  }
}

// A link may lead to a card that is folded, or into a folded list.
function reveal(element, block) {
  if (!element) return;
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  element.scrollIntoView({ block });
  (element.querySelector(":scope > summary") ?? element).focus();
}

const links = [...document.querySelectorAll("a[href^='#']")];

// Back leads to the link that was followed, wherever opening cards has moved it.
function revealPlace() {
  const link = links[history.state?.link];
  if (link) reveal(link, "center");
  else reveal(document.getElementById(location.hash.slice(1)), "start");
}

for (const figure of document.querySelectorAll(".plot")) new Timeline(figure);
addEventListener("hashchange", revealPlace);
links.forEach((link, index) => link.addEventListener("click", (event) => {
  // In a notebook's frame, the link itself would lead to the notebook's address.
  event.preventDefault();
  if (location.hash !== link.getAttribute("href")) history.replaceState({ link: index }, "");
  location.hash = link.getAttribute("href");
  reveal(document.getElementById(location.hash.slice(1)), "start");
}));
revealPlace();
