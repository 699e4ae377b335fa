
function initializeStepper(runs) {
  const slider = getElement("round");
  let timer = null;

  // Use enough decimals to tell the two sides apart.
  function formatSides(left, right) {
    let decimals = 3;
    while (decimals < 7 && left !== right && left.toFixed(decimals) === right.toFixed(decimals)) decimals++;
    return [left, right].map((value) => value.toFixed(decimals).replace("-", "−"));
  }

  function renderInequality(row, sides, roundIndex, tolerance) {
    const isBroken = ([left, right]) => left > right + tolerance;
    const holds = !isBroken(sides[roundIndex]);
    const [left, right] = formatSides(...sides[roundIndex]);
    row.querySelector("b.left").textContent = left;
    row.querySelector("b.right").textContent = right;
    row.querySelector(".sign").textContent = holds ? "≤" : ">";
    Object.assign(row.querySelector(".badge"), {
      textContent: holds ? "holds" : "broken",
      className: `badge ${holds ? "holds" : "refuted"}`,
    });
    const failureIndex = sides.findIndex(isBroken);
    row.classList.toggle("has-failure", failureIndex >= 0);
    Object.assign(row.querySelector(".first-failure"), {
      textContent: `first broken in round ${failureIndex + 1}`,
      onclick: () => moveToRound(failureIndex + 1),
    });
    const low = Math.min(...sides.flat());
    const span = Math.max(...sides.flat()) - low || 1;
    const computeX = (index) => (300 * index) / Math.max(1, sides.length - 1);
    ["left", "right"].forEach((name, side) => {
      const points = sides.map((pair, index) => `${computeX(index)},${56 - (52 * (pair[side] - low)) / span}`);
      row.querySelector(`polyline.${name}`).setAttribute("points", points.join(" "));
    });
    for (const attribute of ["x1", "x2"]) {
      row.querySelector(".cursor").setAttribute(attribute, computeX(roundIndex));
      row.querySelector(".failure").setAttribute(attribute, computeX(failureIndex));
    }
  }

  function renderRound() {
    const run = runs[getElement("run").selectedIndex];
    slider.max = run.payoffs.length;
    const roundIndex = slider.valueAsNumber - 1;
    getElement("round-label").textContent = `round ${roundIndex + 1} of ${slider.max}`;
    getElement("run-story").textContent = run.story;
    const actions = run.strategies[roundIndex].map((probability, action) => {
      const heading = `action ${action}${run.drawn?.[roundIndex] === action ? ", drawn" : ""}`;
      const text = `${heading}\nx = ${probability.toFixed(3)}, pays ${run.payoffs[roundIndex][action]}`;
      return createElement("div", text, { style: `--share: ${probability}` });
    });
    getElement("actions").replaceChildren(...actions);
    for (const row of document.querySelectorAll(".inequality")) {
      const sides = run.sides[row.dataset.id];
      row.hidden = !sides;
      if (sides) renderInequality(row, sides, roundIndex, run.tolerance);
    }
  }

  function moveToRound(round) {
    slider.valueAsNumber = round;
    renderRound();
    if (slider.value === slider.max) setPlaying(false);
  }

  function setPlaying(isPlaying) {
    clearInterval(timer);
    if (isPlaying && slider.value === slider.max) moveToRound(1);
    timer = isPlaying ? setInterval(() => moveToRound(slider.valueAsNumber + 1), 250) : null;
    getElement("play").textContent = isPlaying ? "Pause" : "Play";
  }

  slider.oninput = getElement("run").onchange = renderRound;
  getElement("back").onclick = () => moveToRound(slider.valueAsNumber - 1);
  getElement("forward").onclick = () => moveToRound(slider.valueAsNumber + 1);
  getElement("play").onclick = () => setPlaying(!timer);
  addEventListener("hashchange", () => setPlaying(false));
  // A browser may restore the controls' values after this script has run.
  addEventListener("pageshow", renderRound);
  renderRound();
}
if (getElement("recordings")) initializeStepper(JSON.parse(getElement("recordings").textContent));
