"use strict";
const element = (id) => document.getElementById(id);
const scene = JSON.parse(element("scene").textContent);
const boxes = [...document.querySelectorAll("#picture g")];
const last = scene.captions.length - 1;
const stride = scene.stride;
let cycle = 0;
let selected = null;
let timer = null;

function show(wanted) {
  cycle = Math.max(0, Math.min(wanted, last));
  boxes.forEach((box, index) => {
    const look = scene.tracks[index].findLast(([from]) => from <= cycle)[1];
    if (box.look === look) return;
    box.look = look;
    box.setAttribute("class", look[0]);
    box.querySelectorAll("text").forEach((text, line) => (text.textContent = look[1][line] ?? ""));
  });
  for (const row of element("listing").querySelectorAll("tbody tr")) {
    row.ariaCurrent = row.cycle === cycle;
    if (row.cycle === cycle) row.scrollIntoView({ block: "nearest", container: "nearest" });
  }
  element("slider").value = cycle;
  element("cursor").setAttribute("x", cycle);
  element("caption").textContent = scene.captions[cycle];
}

function play(on) {
  clearInterval(timer);
  const advance = () => (cycle < last ? show(cycle + stride) : play(false));
  timer = on ? setInterval(advance, 1000 / element("speed").value) : null;
  element("play").textContent = on ? "Pause" : "Play";
}

function toggle() {
  if (!timer && cycle === last) show(0);
  play(!timer);
}

function seek(wanted) {
  play(false);
  show(wanted);
}

function add(parent, tag, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }));
}

function select(index) {
  selected = index === selected ? null : index;
  for (const key in scene.listings) boxes[key].ariaPressed = Number(key) === selected;
  const listing = scene.listings[selected];
  const panel = element("listing");
  panel.hidden = !listing;
  panel.replaceChildren();
  if (!listing) return;
  add(panel, "h2", listing.title);
  const table = add(panel, "table");
  const head = add(add(table, "thead"), "tr");
  const body = add(table, "tbody");
  for (const heading of listing.headings) add(head, "th", heading);
  for (const [at, className, cells] of listing.rows) {
    const row = Object.assign(add(body, "tr"), { className, cycle: at, onclick: () => seek(at) });
    for (const cell of cells) add(row, "td", cell);
  }
  show(cycle);
}

for (const key in scene.listings) {
  boxes[key].onclick = () => select(Number(key));
  boxes[key].onkeydown = (event) => void (event.key === "Enter" && select(Number(key)));
}
element("play").onclick = toggle;
element("back").onclick = () => seek(cycle - stride);
element("step").onclick = () => seek(cycle + stride);
element("speed").onchange = () => play(timer !== null);
element("slider").oninput = (event) => seek(Number(event.target.value));
element("strip").onclick = (event) => {
  const { left, width } = element("strip").getBoundingClientRect();
  seek(Math.floor(((event.clientX - left) / width) * (last + 1)));
};
document.onkeydown = (event) => {
  const action = { " ": toggle, ArrowLeft: element("back").onclick, ArrowRight: element("step").onclick }[event.key];
  if (!action || (event.key === " " && event.target.matches("button, select, #fit"))) return;
  event.preventDefault();
  action();
};

show(scene.opening);
select(scene.selected);
boxes[scene.selected]?.scrollIntoView({ block: "nearest", inline: "nearest", container: "nearest" });
