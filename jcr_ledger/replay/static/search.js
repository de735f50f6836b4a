// The search page. A search that has more to scan ends in a link, which is followed when it comes into sight.
"use strict";

shell.ready("#hits", async (list) => {
  const RETRY_MS = 3000;
  const hits = () => all(".hit a", list);
  // A busy browser reports several changes at once, and only the last still holds.
  const nearEnd = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && goOn(), { rootMargin: "400px" });
  let retry = 0;
  let isLoading = false;

  async function loadMore() {
    const more = one(".more", list);
    if (!more || isLoading) return false;
    isLoading = true;
    const page = await shell.load(one("a", more).href).catch(() => null);
    isLoading = false;
    more.classList.toggle("failed", !page);
    if (page) more.replaceWith(...one("#hits", page).children);
    if (hits().length) one("#no-hits")?.remove();
    return Boolean(page);
  }

  function watchEnd() {
    nearEnd.disconnect();
    if (one(".more", list)) nearEnd.observe(one(".more", list));
  }

  async function goOn() {
    clearTimeout(retry);
    if (await loadMore()) watchEnd();
    else retry = setTimeout(watchEnd, RETRY_MS);
  }

  list.addEventListener("click", (event) => {
    if (!event.target.closest(".more a")) return;
    event.preventDefault();
    goOn();
  });

  // The browser cannot return to a hit by itself, because the later ones are not in the page that it loads.
  history.scrollRestoration = "manual";
  const left = memory.recall("search");
  if (left) {
    while (hits().length < left.count && (await loadMore()));
    scrollTo(0, left.scrolled);
    hits()[left.focused]?.focus({ preventScroll: true });
  }
  memory.keep("search", () => ({ count: hits().length, scrolled: scrollY, focused: hits().indexOf(document.activeElement) }));
  watchEnd();
});
