// Scales the drawing.

// The page opens no smaller than it can be read.
const SMALLEST_AT_FIRST = 0.6, SMALLEST = 0.02, LARGEST = 2, ZOOM_STEP = 1.25;
let scale = 1;

// Keeps the middle of the view's top edge where it is.
function zoomTo(wanted) {
  const view = byId("viewport"), middle = view.clientWidth / 2;
  const x = (view.scrollLeft + middle) / scale, y = view.scrollTop / scale;
  scale = Math.min(Math.max(wanted, SMALLEST), LARGEST);
  byId("canvas").style.transform = `scale(${scale})`;
  byId("scale").textContent = Math.round(scale * 100) + "%";
  view.scrollTo(x * scale - middle, y * scale);
}

// Returns the scale at which all the steps are in view.
const fittingScale = () => Math.min(1, byId("viewport").clientWidth / (byId("canvas").offsetWidth + 1));
