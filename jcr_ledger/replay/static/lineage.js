// The lineage page: what pointers, keys and buttons do to the graph.
"use strict";

// A session with nothing to draw yet has no graph to bring up to date.
shell.ready("main > #lineage:not(:has(#graph))", () => (news.follow = () => location.reload()));

shell.ready("#graph", (svg) => {
  const graph = new Graph(svg);
  const section = one("#lineage");
  // The graph opens no smaller than this, even if it then needs panning. A finger needs more than a pointer.
  const legible = () => (matchMedia("(max-width: 720px), (pointer: coarse)").matches ? 0.9 : 0.75);
  const PAN = 60;

  function openOnly(isWanted) {
    graph.openOnly(isWanted);
    graph.fit(legible());
  }

  const [zoomIn, zoomOut, fit] = [() => graph.zoom(1.25), () => graph.zoom(0.8), () => graph.fit()];
  Object.assign(shell.actions, {
    "zoom-in": zoomIn,
    "zoom-out": zoomOut,
    fit,
    "open-all": () => openOnly(() => true),
    "fold-all": () => openOnly((node) => !node.parent),
    "open-problems"() {
      const ways = graph.waysToProblems();
      openOnly((node) => ways.has(node));
    },
  });
  shell.onKeys(section, {
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    0: fit,
    ArrowLeft: () => graph.pan(PAN, 0),
    ArrowRight: () => graph.pan(-PAN, 0),
    ArrowUp: () => graph.pan(0, PAN),
    ArrowDown: () => graph.pan(0, -PAN),
  });

  const pointers = new Map();
  let travelled = 0;
  svg.addEventListener("pointerdown", (event) => {
    pointers.set(event.pointerId, event);
    travelled = 0;
  });
  addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
    travelled += Math.hypot(right, down);
    svg.classList.toggle("dragged", travelled > 4);
    const other = [...pointers.values()].find((each) => each !== event);
    const apart = (point) => Math.hypot(point.clientX - other.clientX, point.clientY - other.clientY) || 1;
    if (other) graph.zoom(apart(event) / apart(last));
    else graph.pan(right, down);
  });
  for (const ending of ["pointerup", "pointercancel"]) {
    addEventListener(ending, (event) => {
      pointers.delete(event.pointerId);
      svg.classList.remove("dragged");
    });
  }
  svg.addEventListener("dragstart", (event) => event.preventDefault());
  svg.addEventListener("click", (event) => {
    if (event.detail && travelled > 4) event.preventDefault();
    else if (event.target.closest(".fold")) graph.toggle(graph.nodeAt(event.target));
  });
  svg.addEventListener("wheel", (event) => {
    event.preventDefault();
    const box = svg.getBoundingClientRect();
    if (event.ctrlKey || event.metaKey) graph.zoom(Math.exp(-event.deltaY / 300), event.clientX - box.left, event.clientY - box.top);
    else graph.pan(-event.deltaX, -event.deltaY);
  }, { passive: false });
  svg.addEventListener("keydown", (event) => {
    if (!event.target.matches(".fold") || !["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    graph.toggle(graph.nodeAt(event.target));
  });
  svg.addEventListener("pointerover", (event) => graph.light(graph.nodeAt(event.target)));
  // On the section, because a focus listener would make each SVG element that has one a tab stop.
  section.addEventListener("focusin", ({ target }) => {
    const node = graph.nodeAt(target);
    if (!node || !target.matches(":focus-visible")) return;
    graph.light(node);
    graph.bringIntoSight(node);
  });

  if (one("#following")) {
    news.follow = async () => {
      const page = await shell.load(location.href);
      const before = graph.describe();
      news.swapParts("[data-live]", page);
      graph.read();
      graph.restore(before);
    };
  }

  printing.preparers.push(() => {
    svg.setAttribute("viewBox", `-12 -12 ${graph.size.width + 32} ${graph.size.height + 24}`);
    svg.style.maxWidth = `${graph.size.width + 32}px`;
    return () => {
      svg.removeAttribute("viewBox");
      svg.style.maxWidth = "";
    };
  });

  svg.removeAttribute("viewBox");
  graph.layOut();
  // In the HTML file, the graph has no size until its tab is chosen.
  const firstSight = new ResizeObserver(() => {
    if (!svg.clientWidth) return;
    firstSight.disconnect();
    if (memory.recall("graph")) graph.restore(memory.recall("graph"));
    else graph.fit(legible());
    memory.keep("graph", () => graph.describe());
  });
  firstSight.observe(section);
});
