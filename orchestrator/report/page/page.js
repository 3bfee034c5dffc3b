"use strict";

for (const image of document.querySelectorAll("figure img")) {
  Object.assign(image.parentElement.querySelector("a"), { href: image.src, hidden: false });
}

// A plain 2-D canvas, since browsers on cluster desktops seldom have WebGL.
function showSurface(canvas, mesh) {
  const [WIDTH, HEIGHT, ZOOM] = [820, 615, 335];
  const pen = canvas.getContext("2d");
  let turn = -0.6, tilt = 0.42, pending = false;

  // From the unit cube to the screen's x and y, and the distance towards the viewer.
  function project(point) {
    const [x, y, z] = point.map((value) => value - 0.5);
    const across = x * Math.cos(turn) - y * Math.sin(turn), away = x * Math.sin(turn) + y * Math.cos(turn);
    const up = z * Math.cos(tilt) + away * Math.sin(tilt), near = z * Math.sin(tilt) - away * Math.cos(tilt);
    return [WIDTH / 2 + ZOOM * across, HEIGHT / 2 - 14 - ZOOM * up, ZOOM * near];
  }

  function trace(points) {
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(x, y);
    pen.closePath();
  }

  // The point at `along` on one axis, with the next two axes at `second` and `third`.
  function at(axis, along, second, third) {
    const point = [];
    [point[axis], point[(axis + 1) % 3], point[(axis + 2) % 3]] = [along, second, third];
    return project(point);
  }

  function drawWalls() {
    const far = [0, 1, 2].map((axis) => +(at(axis, 1, 0, 0)[2] < at(axis, 0, 0, 0)[2]));
    Object.assign(pen, { fillStyle: "#f7f8fa", strokeStyle: "#c5ccd4", lineWidth: 1 });
    far.forEach((side, axis) => {
      trace([at(axis, side, 0, 0), at(axis, side, 0, 1), at(axis, side, 1, 1), at(axis, side, 1, 0)]);
      pen.fill();
      pen.stroke();
    });
    pen.strokeStyle = "#e1e5ea";
    mesh.axes.forEach(({ ticks }, axis) => {
      const [second, third] = [far[(axis + 1) % 3], far[(axis + 2) % 3]];
      for (const [along] of ticks) {
        for (const end of [at(axis, along, 1 - second, third), at(axis, along, second, 1 - third)]) {
          trace([at(axis, along, second, third), end]);
          pen.stroke();
        }
      }
    });
  }

  // Each axis is labelled along its lowest edge, and the upright one along its leftmost.
  function drawLabels() {
    Object.assign(pen, { fillStyle: "#1c2733", textAlign: "center", textBaseline: "middle" });
    mesh.axes.forEach(({ label, ticks }, axis) => {
      const outwards = (edge) => (axis === 2 ? -at(axis, 0.5, ...edge)[0] : at(axis, 0.5, ...edge)[1]);
      const [edge] = [[0, 0], [0, 1], [1, 0], [1, 1]].sort((a, b) => outwards(b) - outwards(a));
      const [start, middle, end] = [0, 0.5, 1].map((along) => at(axis, along, ...edge));
      if (Math.hypot(end[0] - start[0], end[1] - start[1]) < 70) return;
      const slope = axis === 2 ? -Math.PI / 2 : Math.atan((end[1] - start[1]) / (end[0] - start[0]));
      const side = Math.sign((middle[1] - HEIGHT / 2) * Math.cos(slope) - (middle[0] - WIDTH / 2) * Math.sin(slope));
      const [dx, dy] = [-side * Math.sin(slope), side * Math.cos(slope)];
      pen.font = "13px sans-serif";
      for (const [along, text] of ticks) {
        const [x, y] = at(axis, along, ...edge);
        pen.fillText(text, x + dx * (10 + pen.measureText(text).width / 2), y + dy * 16);
      }
      pen.save();
      pen.translate(middle[0] + dx * 58, middle[1] + dy * 44);
      pen.rotate(slope);
      pen.font = "bold 14px sans-serif";
      pen.fillText(label, 0, 0);
      pen.restore();
    });
  }

  function face(corners) {
    const [a, b] = [0, 1].map((n) => corners[n + 2].map((value, k) => value - corners[n][k]));
    const normal = [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
    const light = (0.35 * normal[0] + 0.6 * normal[1] - 0.72 * normal[2]) / (Math.hypot(...normal) || 1);
    const front = normal[2] < 0;
    const paint = () => {
      pen.fillStyle = front ? `hsl(207 62% ${48 + 24 * light}% / 0.72)` : "hsl(207 50% 62% / 0.35)";
      trace(corners);
      pen.fill();
    };
    return { depth: corners.reduce((sum, corner) => sum + corner[2], 0) / 4, paint };
  }

  function mark(kind, [x, y, depth], size) {
    const paint = () => {
      pen.beginPath();
      if (kind === "failed") {
        for (const sign of [1, -1]) {
          pen.moveTo(x - size, y - sign * size);
          pen.lineTo(x + size, y + sign * size);
        }
      } else pen.arc(x, y, size, 0, 2 * Math.PI);
      pen.fillStyle = kind === "success" ? "#0b3c6f" : "white";
      pen.strokeStyle = { success: "white", miss: "#8a6d4b", failed: "#c8341f" }[kind];
      pen.lineWidth = kind === "failed" ? 1.8 : 1;
      pen.fill();
      pen.stroke();
    };
    // Most trials lie on the surface, and would be half buried in it.
    return { depth: depth + 8, paint };
  }

  function draw() {
    pending = false;
    const sharpness = Math.max(2, devicePixelRatio);
    [canvas.width, canvas.height] = [WIDTH * sharpness, HEIGHT * sharpness];
    pen.scale(sharpness, sharpness);
    pen.fillStyle = "white";
    pen.fillRect(0, 0, WIDTH, HEIGHT);
    drawWalls();
    const vertices = mesh.vertices.map(project);
    const size = Object.values(mesh.trials).flat().length > 400 ? 2 : 3.4;
    const shapes = [
      ...mesh.faces.map((corners) => face(corners.map((n) => vertices[n]))),
      ...Object.entries(mesh.trials).flatMap(([kind, all]) => all.map((point) => mark(kind, project(point), size))),
    ];
    for (const shape of shapes.sort((a, b) => a.depth - b.depth)) shape.paint();
    drawLabels();
  }

  function rotate(right, down) {
    turn += right;
    tilt = Math.max(-1.5, Math.min(1.5, tilt + down));
    if (!pending) requestAnimationFrame(draw);
    pending = true;
  }

  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => event.buttons && rotate(event.movementX / 150, event.movementY / 150);
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [-0.1, 0], ArrowRight: [0.1, 0], ArrowUp: [0, -0.1], ArrowDown: [0, 0.1] }[event.key];
    if (!step) return;
    event.preventDefault();
    rotate(...step);
  };
  const save = canvas.parentElement.querySelector("a");
  Object.assign(save, { href: "#", hidden: false, onclick: () => void (save.href = canvas.toDataURL()) });
  draw();
}

const mesh = document.getElementById("mesh");
if (mesh) showSurface(document.querySelector("canvas"), JSON.parse(mesh.textContent));
