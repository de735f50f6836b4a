// The form that chooses sessions by repository, client and date.
"use strict";

shell.ready("form.choice", (form) => {
  const { since, until, tz } = form.elements;
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  // Rows show the reader's own time, so the dates must mean the reader's own days.
  if ((since.value || until.value) && tz.value !== zone) {
    const url = new URL(location);
    url.searchParams.set("tz", zone);
    if (url.href !== location.href) location.replace(url);
  }
  tz.value = zone;
  form.addEventListener("formdata", ({ formData }) => {
    if (!since.value && !until.value) formData.delete("tz");
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });

  // With a pointer, to pick is to choose. With keys, each option is passed on the way, and Enter chooses.
  form.addEventListener("change", ({ target }) => target.matches("select") && !shell.isBrowsingOptions && form.requestSubmit());
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("select") || event.target.selectedOptions[0].defaultSelected) return;
    event.preventDefault();
    form.requestSubmit();
  });
  // After Back, a browser shows the controls as they were left, which is not how this page was filtered.
  addEventListener("pageshow", ({ persisted }) => persisted && form.reset());
});
