// The lineage graph's nodes: which are in sight, where they stand, and the view onto them.
"use strict";

class Graph {
  static MARGIN = 28;
  view = { x: 0, y: 0, scale: 1 };
  size = { width: 0, height: 0 };

  constructor(svg) {
    this.svg = svg;
    this.read();
  }

  read() {
    const edges = all(".edge", this.svg);
    this.nodes = all(".node", this.svg).map((element, place) => {
      const [x, width, height] = ["x", "width", "height"].map((name) => Number(element.dataset[name]));
      return { element, edge: edges[place - 1], fold: one(".fold", element), x, width, height, children: [], key: "" };
    });
    for (const node of this.nodes.slice(1)) {
      node.parent = this.nodes[node.element.dataset.parent];
      // Its way down from the root, which stays the same as a session grows.
      node.key = `${node.parent.key}.${node.parent.children.push(node)}`;
    }
    this.byElement = new Map(this.nodes.map((node) => [node.element, node]));
  }

  nodeAt = (target) => this.byElement.get(target.closest(".node"));
  isOpen = (node) => node.fold?.ariaExpanded === "true";

  // The rule is that of lineage/layout.py, which has already given every node its column.
  layOut() {
    const [space, drop, middle] = ["space", "drop", "middle"].map((name) => Number(this.svg.dataset[name]));
    const stack = (node, top) => {
      let bottom = (node.y = top);
      node.isSeen = true;
      if (this.isOpen(node)) {
        for (const child of node.children) bottom = stack(child, bottom);
        const [first, last] = [node.children[0].y, node.children.at(-1).y];
        node.y = Math.min((first + last) / 2, first + drop);
      }
      return Math.max(bottom, node.y + node.height + space);
    };
    for (const node of this.nodes) node.isSeen = false;
    this.size = { width: 0, height: stack(this.nodes[0], 0) - space };
    for (const { element, edge, parent, isSeen, x, y, width } of this.nodes) {
      element.classList.toggle("folded", !isSeen);
      edge?.classList.toggle("folded", !isSeen);
      if (!isSeen) continue;
      this.size.width = Math.max(this.size.width, x + width);
      element.setAttribute("transform", `translate(${x} ${y})`);
      if (!edge) continue;
      const [left, from, to] = [parent.x + parent.width, parent.y + middle, y + middle];
      edge.setAttribute("d", `M${left} ${from}C${(left + x) / 2} ${from} ${(left + x) / 2} ${to} ${x} ${to}`);
    }
  }

  openOnly(isWanted) {
    for (const node of this.nodes) if (node.fold) node.fold.ariaExpanded = isWanted(node);
    this.layOut();
  }

  // The nodes that must be open for every problem to be in sight.
  waysToProblems() {
    const ways = new Set([this.nodes[0]]);
    for (const { parent, element } of this.nodes) {
      if (element.matches(".problem")) for (let above = parent; above && !ways.has(above); above = above.parent) ways.add(above);
    }
    return ways;
  }

  // The node stays where it is on the screen, and the rest moves around it.
  toggle(node) {
    const before = node.y;
    node.fold.ariaExpanded = !this.isOpen(node);
    this.layOut();
    this.pan(0, (before - node.y) * this.view.scale);
    if (this.isOpen(node)) this.bringIntoSight(node, node.children[0]);
  }

  // Lights the way from the person to a node, and to every other place where the same file or host appears.
  light(node) {
    for (const element of all(".lit", this.svg)) element.classList.remove("lit");
    const same = node?.element.dataset.same;
    for (let each of same ? this.nodes.filter((other) => other.element.dataset.same === same) : [node]) {
      if (same) each.element.classList.add("lit");
      for (; each?.edge; each = each.parent) each.edge.classList.add("lit");
    }
  }

  pan(right, down) {
    const { view } = this;
    view.x += right;
    view.y += down;
    one("#canvas").setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
  }

  zoom(factor, x = this.svg.clientWidth / 2, y = this.svg.clientHeight / 2) {
    const { view } = this;
    factor = Math.min(3, Math.max(0.02, view.scale * factor)) / view.scale;
    view.scale *= factor;
    this.pan((x - view.x) * (1 - factor), (y - view.y) * (1 - factor));
  }

  fit(smallest = 0.02) {
    const { view, size, svg } = this;
    const [width, height] = [svg.clientWidth - 2 * Graph.MARGIN, svg.clientHeight - 2 * Graph.MARGIN];
    view.scale = Math.max(smallest, Math.min(1.1, width / size.width, height / size.height));
    view.x = Graph.MARGIN + Math.max(0, (width - size.width * view.scale) / 2);
    view.y = Graph.MARGIN + Math.max(0, (height - size.height * view.scale) / 2);
    this.pan(0, Math.min(0, Math.max(height - size.height * view.scale, height / 2 - this.nodes[0].y * view.scale)));
  }

  // As much as fits of the stretch from a node to one on its right. On a narrow screen that is the latter.
  bringIntoSight(node, last = node) {
    const { x, y, scale } = this.view;
    const shortfall = (start, end, room) => Math.max(Graph.MARGIN - start, Math.min(0, room - Graph.MARGIN - end));
    const right = x + (last.x + last.width) * scale;
    const left = Math.min(x + last.x * scale, Math.max(x + node.x * scale, right - this.svg.clientWidth + 2 * Graph.MARGIN));
    this.pan(shortfall(left, right, this.svg.clientWidth), shortfall(y + node.y * scale, y + (node.y + node.height) * scale, this.svg.clientHeight));
  }

  describe() {
    return { view: { ...this.view }, folds: this.nodes.filter((node) => node.fold).map((node) => [node.key, this.isOpen(node)]) };
  }

  restore({ view, folds }) {
    const wasOpen = new Map(folds);
    this.openOnly((node) => wasOpen.get(node.key) ?? this.isOpen(node));
    this.view = { ...view };
    this.pan(0, 0);
  }
}
