/** A sheet of points by WebGL. A leg is uploaded once, and each of its frames is one draw call. */

/** @import {Points} from "../ui/draw.js" */

const VERTEX = `
attribute vec4 way, color;
uniform vec3 view;
uniform vec2 size;
uniform float progress, radius, opacity;
varying vec3 disc;
varying vec4 paint;
void main() {
  vec2 at = floor(4. * (view.xy + mix(way.xy, way.zw, progress) * view.z) + .5) / 4.;
  disc = vec3(at.x, size.y - at.y, radius);
  paint = vec4(color.rgb * color.a, color.a) * opacity;
  gl_Position = vec4(2. * disc.xy / size - 1., 0, 1);
  gl_PointSize = ceil(2. * radius) + 1.;
}`;
const FRAGMENT = `
precision highp float;
varying vec3 disc;
varying vec4 paint;
void main() {
  gl_FragColor = paint * clamp(disc.z + .5 - distance(gl_FragCoord.xy, disc.xy), 0., 1.);
}`;
const STRIDE = 20; // bytes: from where, to where, and a color
const SOFTWARE = /swiftshader|llvmpipe|software|basic render/i; // not every browser owns up to these
const KEPT = 16; // buffers

export class GlSheet {
  #gl;
  /** @type {WebGLProgram | null} */
  #program = null;
  /** @type {Map<Points["levels"], WebGLBuffer>} Oldest first. */
  #uploaded = new Map();

  /** Null if there is no WebGL, or only one in software, which is slower than setting pixels. */
  static open() {
    const settings = { antialias: false, depth: false, failIfMajorPerformanceCaveat: true };
    const gl = document.createElement("canvas").getContext("webgl", settings);
    if (!(gl instanceof WebGLRenderingContext)) return null;
    const sheet = new GlSheet(gl);
    const names = gl.getExtension("WEBGL_debug_renderer_info");
    if (!SOFTWARE.test(gl.getParameter(names?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER)))
      return sheet;
    sheet.destroy();
    return null;
  }

  /** @param {WebGLRenderingContext} gl */
  constructor(gl) {
    this.#gl = gl;
    gl.canvas.addEventListener("webglcontextlost", (event) => {
      event.preventDefault(); // or it would never be restored
      this.#program = null;
      this.#uploaded.clear();
    });
  }

  /**
   * Null while WebGL cannot draw it.
   * @type {(points: Points, view: number[], radius: number, size: number[]) => CanvasImageSource | null}
   */
  draw(points, view, radius, [width, height]) {
    const gl = this.#gl;
    if (gl.isContextLost()) return null;
    if (gl.canvas.width !== width || gl.canvas.height !== height)
      Object.assign(gl.canvas, { width, height });
    this.#program ??= this.#link();
    const program = this.#program;
    const fits = gl.drawingBufferWidth === width && gl.drawingBufferHeight === height;
    if (!fits || !gl.getProgramParameter(program, gl.LINK_STATUS)) return null;
    this.#bind(points);
    gl.vertexAttribPointer(0, 4, gl.FLOAT, false, STRIDE, 0);
    gl.vertexAttribPointer(1, 4, gl.UNSIGNED_BYTE, true, STRIDE, 16);
    gl.uniform3fv(gl.getUniformLocation(program, "view"), view);
    gl.uniform2f(gl.getUniformLocation(program, "size"), width, height);
    gl.uniform1f(gl.getUniformLocation(program, "progress"), points.progress);
    gl.uniform1f(gl.getUniformLocation(program, "opacity"), points.opacity);
    gl.uniform1f(gl.getUniformLocation(program, "radius"), radius);
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.drawArrays(gl.POINTS, 0, points.x.length);
    return gl.canvas;
  }

  /** A page may hold only a few contexts. */
  destroy() {
    this.#gl.getExtension("WEBGL_lose_context")?.loseContext();
  }

  #link() {
    const gl = this.#gl;
    const program = gl.createProgram();
    for (const [i, source] of [VERTEX, FRAGMENT].entries()) {
      const shader = gl.createShader(i ? gl.FRAGMENT_SHADER : gl.VERTEX_SHADER);
      if (!shader) continue;
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    for (const [i, name] of ["way", "color"].entries()) {
      gl.bindAttribLocation(program, i, name);
      gl.enableVertexAttribArray(i);
    }
    gl.linkProgram(program);
    gl.useProgram(program);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    return program;
  }

  /** @param {Points} points */
  #bind({ x, y, fromX, fromY, levels, colors }) {
    const gl = this.#gl;
    const known = this.#uploaded.get(levels);
    const [oldest] = this.#uploaded.keys();
    const replaced = known || this.#uploaded.size < KEPT ? levels : oldest;
    const buffer = this.#uploaded.get(replaced) ?? gl.createBuffer();
    this.#uploaded.delete(replaced);
    this.#uploaded.set(levels, buffer);
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    if (known) return;
    const floats = new Float32Array((x.length * STRIDE) / 4);
    const words = new Int32Array(floats.buffer);
    const palette = new Int32Array(colors.slice().buffer);
    for (let i = 0, at = 0; i < x.length; i++) {
      floats[at++] = fromX[i];
      floats[at++] = fromY[i];
      floats[at++] = x[i];
      floats[at++] = y[i];
      words[at++] = palette[levels[i]];
    }
    gl.bufferData(gl.ARRAY_BUFFER, floats, gl.DYNAMIC_DRAW);
  }
}
