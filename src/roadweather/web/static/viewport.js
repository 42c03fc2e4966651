// Which part of the world a map shows. Points are in Web Mercator, from 0 to 1 across the world.

export const TILE = 256;
export const MAX_ZOOM = 18;
const MAX_LATITUDE = 85.05;
const EQUATOR_METRES = 40_075_017;
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export function pointOf({ lat, lon }) {
  const angle = (clamp(lat, -MAX_LATITUDE, MAX_LATITUDE) * Math.PI) / 180;
  return { x: lon / 360 + 0.5, y: 0.5 - Math.asinh(Math.tan(angle)) / (2 * Math.PI) };
}

export function placeOf({ x, y }) {
  return { lon: (x - 0.5) * 360, lat: (Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) * 180) / Math.PI };
}

export class Viewport {
  x = 0.5;
  y = 0.5;
  zoom = 1;
  width = 0;
  height = 0;

  /** The world's width in pixels. */
  get scale() {
    return TILE * 2 ** this.zoom;
  }

  get metresPerPixel() {
    return (EQUATOR_METRES * Math.cos((placeOf(this).lat * Math.PI) / 180)) / this.scale;
  }

  toScreen({ x, y }) {
    return { x: (x - this.x) * this.scale + this.width / 2, y: (y - this.y) * this.scale + this.height / 2 };
  }

  toWorld({ x, y }) {
    return { x: this.x + (x - this.width / 2) / this.scale, y: this.y + (y - this.height / 2) / this.scale };
  }

  pan(right, down) {
    this.x = clamp(this.x + right / this.scale, 0, 1);
    this.y = clamp(this.y + down / this.scale, 0, 1);
  }

  /** What is under the pixel `at` stays there. */
  zoomBy(steps, at = { x: this.width / 2, y: this.height / 2 }) {
    const fixed = this.toWorld(at);
    this.zoom = clamp(this.zoom + steps, 0, MAX_ZOOM);
    const moved = this.toScreen(fixed);
    this.pan(moved.x - at.x, moved.y - at.y);
  }

  fit(points, closest) {
    if (!points.length) return;
    const [[left, right], [top, bottom]] = ["x", "y"].map((axis) => points.reduce(
      ([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [1, 0]));
    const scale = Math.min((0.75 * this.width) / (right - left), (0.8 * this.height) / (bottom - top));
    Object.assign(this, { x: (left + right) / 2, y: (top + bottom) / 2, zoom: clamp(Math.log2(scale / TILE) || 0, 0, closest) });
  }
}
