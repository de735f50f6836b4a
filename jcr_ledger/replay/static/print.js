// Paper cannot scroll or unfold, so a page shows all of itself while it is printed. print.css does the rest.
"use strict";

const printing = {
  // Each makes a part of the page whole, and may return a function that undoes it.
  preparers: [],
  undoers: null,
  isUnderWay: false,

  // A browser prints as soon as `beforeprint` returns, so this cannot wait as `shell.load` does.
  // If the server is gone it gives null, and the page goes on saying what it lacks.
  loadNow(url) {
    const request = new XMLHttpRequest();
    request.open("GET", url, false);
    try {
      request.send();
    } catch {
      return null;
    }
    return request.status === 200 ? shell.parse(request.responseText) : null;
  },

  open(closed) {
    for (const details of closed) details.classList.toggle("opened-to-print", (details.open = true));
    return () => closed.forEach((details) => details.classList.toggle("opened-to-print", (details.open = false)));
  },

  begin() {
    printing.undoers ??= printing.preparers.map((prepare) => prepare());
  },

  end() {
    for (const undo of printing.undoers ?? []) undo?.();
    printing.undoers = null;
  },
};

printing.preparers.push(() => printing.open(all("details.rest:not([open])")));
addEventListener("beforeprint", () => {
  printing.isUnderWay = true;
  printing.begin();
});
addEventListener("afterprint", () => {
  printing.isUnderWay = false;
  printing.end();
});
// Chromium goes back to the screen's styles in the middle of a job. Were the page folded then, it would count too few sheets.
matchMedia("print").addEventListener("change", ({ matches }) => (matches ? printing.begin() : printing.isUnderWay || printing.end()));
