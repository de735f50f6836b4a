// Play: the timeline steps forward by itself, and lingers on what takes longer to read.
"use strict";

const player = {
  timer: null,

  get isPlaying() {
    return player.timer !== null;
  },

  toggle() {
    const starts = !player.isPlaying;
    const rows = steps.rows(steps.IN_SIGHT);
    clearTimeout(player.timer);
    if (starts && !one("#later") && steps.selected === rows.at(-1)) timeline.select(rows[0]);
    player.timer = starts ? setTimeout(player.advance) : null;
    steps.list.classList.toggle("playing", starts);
    one("#pace").hidden = !starts;
    one("[data-action=play]").ariaPressed = starts;
    one("[data-action=play] span").textContent = starts ? "Pause" : "Play";
  },

  async advance() {
    const { timer } = player;
    const hasMoved = await timeline.move(1, "*", "center");
    // It may have been paused while more rows were loading.
    if (player.timer !== timer) return;
    if (!hasMoved) return player.toggle();
    const pause = steps.selected.matches(".is-prompt, .is-message") ? 1800 : 700;
    player.timer = setTimeout(player.advance, pause / one("#pace").value);
  },
};

shell.actions.play = player.toggle;
