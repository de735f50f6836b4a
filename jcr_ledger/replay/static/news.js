// Keeps a served page true. Each second it asks the server how the ledger stands and whether the session has grown.
"use strict";

const news = {
  // Brings the page up to date with its session. The timeline and the graph have ways of their own.
  follow: async () => news.swapParts("[data-live]", await shell.load(location.href)),

  swapParts(selector, page) {
    for (const part of all(selector, page)) {
      const old = document.getElementById(part.id);
      if (old) shell.swap(old, part);
    }
  },

  // A fault in a row of this page outranks whatever is known of the ledger.
  hasFault: () => one("#badge").dataset.state === "fault",

  async show({ state, html, head, edition }) {
    const before = one("#badge").dataset.state;
    if (state !== before && !news.hasFault()) {
      const isBroken = (each) => each.startsWith("broken");
      const stale = isBroken(state) === isBroken(before) ? "#layers" : "#layers, [data-marks-broken]";
      if (one(stale)) news.swapParts(stale, await shell.load(location.href));
      news.swapParts("body > [id]", shell.parse(html));
    }
    const shown = one("#following")?.dataset;
    if (!shown || edition === undefined) return;
    if (edition !== shown.edition) location.reload();
    else if (String(head) !== shown.head) await news.follow();
  },

  // `trouble` is "unreachable", "restarted", or null once the server answers again.
  showTrouble(trouble) {
    for (const notice of all("[data-trouble]")) notice.hidden = notice.dataset.trouble !== trouble;
    if (!trouble || news.hasFault()) return;
    const badge = one("#badge");
    badge.className = "badge";
    badge.dataset.state = badge.title = "";
    badge.replaceChildren("Not connected");
    one("#integrity")?.classList.remove("good");
  },

  // It asks again whatever goes wrong, or a badge could stay green after the ledger has changed.
  async ask(url) {
    let pause = 1000;
    try {
      if (document.hidden) return;
      const response = await fetch(url).catch(() => null);
      const told = response?.ok && (await response.json().catch(() => null));
      // Each launch has a new secret, so a server that refuses this page's is a new one.
      news.showTrouble(told ? null : response?.status === 403 ? "restarted" : "unreachable");
      if (told) await news.show(told);
      else pause = 2000;
    } finally {
      setTimeout(news.ask, pause, url);
    }
  },
};

shell.ready("#badge", (badge) => setTimeout(news.ask, 500, badge.dataset.news));
