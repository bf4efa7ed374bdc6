// Fetches the status, and shows all of it but the jobs. It follows elements.js and jobs.js.

// Points are [time, value]. A value that is not a number leaves a gap.
function drawChart(id, points, start, top, format) {
  const chart = byId(id);
  const [left, right, high, low] = [66, chart.clientWidth - 6, 8, chart.clientHeight - 22];
  const end = points.at(-1)[0];
  const x = (time) => left + ((right - left) * (time - start)) / Math.max(end - start, 1);
  const y = (value) => low - ((low - high) * value) / top;
  const label = (text, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);

  const parts = [0, top / 2, top].flatMap((value) => [
    svg("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
    label(format(value), left - 6, y(value) + 4, "end"),
  ]);
  parts.push(label(timeOfDay(start), left, low + 18, "start"));
  parts.push(label(timeOfDay(end), right, low + 18, "end"));

  const known = (index) => Number.isFinite(points[index]?.[1]);
  let path = "";
  points.forEach(([time, value], index) => {
    if (!known(index)) return;
    path += `${known(index - 1) ? "L" : "M"}${x(time)} ${y(value)}`;
    if (!known(index + 1)) parts.push(svg("circle", { cx: x(time), cy: y(value), r: 2.5 }));
  });
  chart.setAttribute("aria-label", chart.previousElementSibling.textContent);
  chart.replaceChildren(...parts, svg("path", { d: path }));
}

function showHistory(history) {
  const rates = history.slice(1).map((now, index) => {
    const hits = now.hits - history[index].hits;
    return [now.time, hits / (hits + now.misses - history[index].misses)];
  });
  const saved = history.map((sample) => [sample.time, sample.saved_milliseconds]);
  drawChart("hit-chart", rates, history[0].time, 1, percent);
  drawChart("saved-chart", saved, history[0].time, saved.at(-1)[1] || 1000, duration);
}

const hitRate = (hits, misses) => (hits + misses ? percent(hits / (hits + misses)) : "–");

function showStats(stats) {
  const { hits, misses, store } = stats;
  setText("node", `version ${stats.version}, up for ${duration(1000 * stats.uptime_seconds)}`);
  setText("hit-rate", hitRate(hits, misses));
  const whole = stats.command_hits > 0 ? ` (${count(stats.command_hits, "nvcc command")})` : "";
  setText("hit-counts", `${count(hits, "hit")}${whole}, ${count(misses, "miss", "misses")}`);
  setText("saved", duration(1000 * stats.saved_seconds));
  const jobs = [count(stats.compiles, "compile"), count(stats.links, "link")];
  if (stats.steps > 0) jobs.push(count(stats.steps, "nvcc step"));
  setText("job-counts", `Ran ${jobs.join(", ")}`);
  setText("queued", `${stats.queued} waiting`);
  setText("running", `${stats.running} of ${count(stats.workers, "worker")} busy`);
  setText("stored", byteSize(store.bytes));
  setText("capacity", store.writable
    ? `of ${byteSize(store.capacity_bytes)}, ${count(store.results, "result")}`
    : "the disk refuses writes");
}

function toolkitRow({ version, architectures, directory, problems, sandbox_gaps }) {
  const faults = [...problems, ...sandbox_gaps];
  return html("tr", {},
    html("td", {}, version),
    html("td", {}, `${architectures[0]} to ${architectures.at(-1)}`),
    html("td", { class: "path wide" }, directory),
    html("td", { class: faults.length ? "bad" : "good" }, faults.join("; ") || "ready"));
}

function tenantRow({ name, hits, misses, jobs, job_failures, saved_seconds }) {
  const number = (value, attributes = {}) => html("td", attributes, value.toLocaleString("en"));
  const rate = hitRate(hits, misses);
  const bar = html("progress", { value: hits, max: hits + misses || 1, "aria-hidden": true });
  return html("tr", {},
    html("th", { scope: "row" }, name),
    html("td", {}, bar, html("span", { class: "rate" }, rate)),
    number(hits), number(misses), number(jobs),
    number(job_failures, { class: job_failures ? "wide bad" : "wide" }),
    html("td", { class: "wide" }, duration(1000 * saved_seconds)));
}

function showTenants(tenants, role) {
  const busiestFirst = (a, b) => b.hits + b.misses - a.hits - a.misses;
  byId("tenants").replaceChildren(...tenants.sort(busiestFirst).map(tenantRow));
  setText("tenants-title", role === "admin" ? "All tenants" : "Your tenant");
}

const requestError = (detail, status) =>
  Object.assign(new Error(detail), { needsToken: status === 401 });

async function fetchJson(path) {
  const token = sessionStorage.getItem("token");
  if (/[^!-~]/.test(token ?? "")) throw requestError("a token is printable ASCII", 401);
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { headers });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({ detail: `HTTP ${response.status}` }));
  throw requestError(problem.detail, response.status);
}

async function refresh() {
  try {
    const [stats, activity, { toolkits }] =
      await Promise.all(["v1/stats", "v1/activity", "v1/toolkits"].map(fetchJson));
    byId("trouble").hidden = byId("sign-in").hidden = true;
    byId("status").hidden = false;
    showStats(stats);
    byId("toolkits").replaceChildren(...toolkits.map(toolkitRow));
    showTenants(stats.tenants, activity.role);
    showJobs(activity);
    showHistory(activity.history); // Last, since a scroll bar changes the charts' width.
  } catch (error) {
    setText("trouble", `No status: ${error.message}`);
    byId("trouble").hidden = error.needsToken && !sessionStorage.getItem("token");
    if (error.needsToken) {
      byId("sign-in").hidden = false;
      byId("status").hidden = true;
    }
  }
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  refresh();
});

// A wall display can be given its token as #token=..., which browsers never send to a server.
if (location.hash.startsWith("#token=")) {
  sessionStorage.setItem("token", decodeURIComponent(location.hash.slice("#token=".length)));
  history.replaceState(null, "", location.pathname);
}

refresh();
setInterval(() => !document.hidden && byId("sign-in").hidden && refresh(), 2000);
