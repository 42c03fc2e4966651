// Moving a map by mouse, fingers and keyboard.

const KEY_PIXELS = 80;
const DRAG_PIXELS = 4;

/** `moved` runs after each change of the viewport. */
export function steer(node, view, moved, showAll) {
  const pointers = new Map();
  const position = ({ clientX, clientY }) => {
    const box = node.getBoundingClientRect();
    return { x: clientX - box.left, y: clientY - box.top };
  };
  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

  node.onpointerdown = (event) => {
    if (event.button === 0) pointers.set(event.pointerId, position(event));
  };
  node.onpointerup = node.onpointercancel = node.onpointerleave = (event) => pointers.delete(event.pointerId);
  node.onpointermove = (event) => {
    const [from, to] = [pointers.get(event.pointerId), position(event)];
    // Capturing at once would take the click away from a marker.
    if (!from || (!node.hasPointerCapture(event.pointerId) && distance(from, to) < DRAG_PIXELS)) return;
    node.setPointerCapture(event.pointerId);
    const other = [...pointers.values()].find((each) => each !== from);
    if (other) view.zoomBy(Math.log2((distance(to, other) + 1) / (distance(from, other) + 1)), other);
    else view.pan(from.x - to.x, from.y - to.y);
    pointers.set(event.pointerId, to);
    moved();
  };
  node.addEventListener("wheel", (event) => {
    event.preventDefault();
    view.zoomBy(-Math.sign(event.deltaY) * Math.min(0.5, Math.abs(event.deltaY) / 100), position(event));
    moved();
  }, { passive: false });
  node.onkeydown = (event) => {
    const [right, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [0, 0];
    const steps = { "+": 1, "=": 1, "-": -1 }[event.key] ?? 0;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "0") showAll();
    if (!(right || down || steps)) return;
    event.preventDefault();
    view.pan(right * KEY_PIXELS, down * KEY_PIXELS);
    view.zoomBy(steps);
    moved();
  };
}
