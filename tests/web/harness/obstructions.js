// Finds what a viewer could not see or touch. It knows no control by name, so a new one is checked like the rest.

/** Runs in the page. Returns a line for each control, followed player or planned line that is obstructed. */
export function findObstructions() {
  const CONTROLS = "button, a[href], input, select, textarea, summary, [role=option], [tabindex='0']:not(#map)";
  /** The least size of a target in WCAG 2.2. */
  const SMALLEST = 24;
  const map = document.getElementById("map");
  const found = new Set();
  const shown = (element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  const nameOf = (element) => {
    if (!element) return "the edge of the screen";
    return element.id ? `#${element.id}` : `${element.localName} in #${element.closest("[id]")?.id}`;
  };
  const ancestorsOf = ({ parentElement: parent }) => (parent ? [parent, ...ancestorsOf(parent)] : []);

  // Banners that let touches through still hide what is under them.
  const veils = [...document.querySelectorAll("body *")].filter((element) => {
    const { pointerEvents, backgroundColor } = getComputedStyle(element);
    return pointerEvents === "none" && backgroundColor !== "rgba(0, 0, 0, 0)" && shown(element);
  });
  function checkPoint(what, target, x, y) {
    const veil = veils.find((element) => {
      const { left, top, right, bottom } = element.getBoundingClientRect();
      const isCaption = target !== map && element.parentElement === target.parentElement;
      return x > left && x < right && y > top && y < bottom && !isCaption && !target.closest(":modal, :popover-open");
    });
    const top = veil ?? document.elementFromPoint(x, y);
    if (!target.contains(top)) found.add(`${what} is under ${nameOf(top)}`);
  }

  function checkControl(control) {
    const target = control.closest("label") ?? control;
    const scrolled = ancestorsOf(target).map((element) => [element, element.scrollLeft, element.scrollTop]);
    // The main button of a panel, and that of a banner, have to be in sight without scrolling.
    if (!control.matches(".primary:not(dialog *), .banner *")) target.scrollIntoView({ block: "center", inline: "nearest" });
    const { x, y, width, height } = target.getBoundingClientRect();
    for (const [dx, dy] of [[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]]) {
      checkPoint(nameOf(control), target, x + width / 2 + dx * (width / 2 - 2), y + height / 2 + dy * (height / 2 - 2));
    }
    if (Math.min(width, height) < SMALLEST) found.add(`${nameOf(control)} is only ${width}×${height}`);
    if (control.matches("button") && control.scrollWidth > width + 1) found.add(`${nameOf(control)} is cut short`);
    for (const [element, left, top] of scrolled) {
      const moved = element.scrollLeft !== left || element.scrollTop !== top;
      // A script can scroll what a finger cannot.
      if (moved && !/auto|scroll/.test(getComputedStyle(element).overflow)) found.add(`${nameOf(control)} is clipped`);
      element.scrollTo(left, top);
    }
  }

  // A dialog or a picker's list has the viewer's whole attention until it closes.
  // Of two dialogs, the upper one has the focus.
  const menu = document.activeElement?.closest(":modal") ?? document.querySelector(":modal, :popover-open:has([role=listbox])");
  [...(menu ?? document).querySelectorAll(CONTROLS)].filter(shown).forEach(checkControl);
  if (menu) return [...found];

  const { view, players, following, rail } = spoorMap.state();
  const canvas = map.getBoundingClientRect();
  function checkTile(what, tile) {
    const x = canvas.x + canvas.width / 2 + (tile.x - view.x) * view.zoom;
    const y = canvas.y + canvas.height / 2 + (tile.y - view.y) * view.zoom;
    checkPoint(what, map, x, y);
  }
  const followed = players.find(({ playerId }) => playerId === following);
  const reach = 12 / view.zoom;
  if (followed) for (const by of [-reach, 0, reach]) checkTile("the followed player", { x: followed.x + by, y: followed.y + by });
  for (const end of rail?.line ?? []) checkTile("the planned line", end);
  return [...found];
}
