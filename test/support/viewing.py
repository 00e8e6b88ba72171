"""The viewer as a user meets it: a world that runs, and a tab whose picture is read in the map frame."""

import base64
import contextlib
import threading
import time
from urllib.parse import urlsplit

import cv2
import numpy as np

from sim_node.frontends.viewer.scene import palette
from sim_node.simulation.runner import Runner

PATIENCE = 120  # s; software rendering on a busy computer takes seconds for one picture
# The page draws again and again, which without a GPU takes the whole computer. So it draws only what we read.
ON_REQUEST = """{
    const gl = WebGL2RenderingContext.prototype;
    for (const name of ["clear", "drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced"]) {
        const draw = gl[name];
        gl[name] = function (...values) { if (window.isDrawing) draw.apply(this, values); };
    }
}"""
PICTURE = """async () => {
    window.isDrawing = true;
    __viserMutable.requestRender();
    await new Promise(requestAnimationFrame);
    window.isDrawing = false;
    return __viserMutable.canvas.toDataURL();
}"""
PROJECT = """points => {
    const {camera, canvas, nodeRefFromName} = window.__viserMutable, map = nodeRefFromName["/map"];
    map.updateWorldMatrix(true, false);
    camera.updateMatrixWorld();
    return points.map(([x, y, z]) => {
        const seen = map.localToWorld(camera.position.clone().set(x, y, z)).project(camera);
        return [(1 + seen.x) / 2 * canvas.clientWidth, (1 - seen.y) / 2 * canvas.clientHeight];
    });
}"""
CURVES = """color => Object.values(window.__viserTestpoints.uplots ?? {}).map(({chart: {ctx, bbox, scales}}) => {
    if (!(bbox.width > 0)) return [null, null, 0];
    const {data, width} = ctx.getImageData(bbox.left, 0, bbox.width, ctx.canvas.height), columns = new Set();
    for (let at = 0; at < data.length; at += 4)
        if (data[at + 3] && color.every((each, k) => Math.abs(data[at + k] - each) < 20)) columns.add(at / 4 % width);
    return [scales.x.min, scales.x.max, columns.size / width];
})"""


def eventually(check, pause=lambda: time.sleep(0.02)):
    """Call `check` until it returns something true, or until it stops failing its assertions and returns None."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            result = check()
            assert result is None or result, "it never came true"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        pause()


@contextlib.contextmanager
def running(job, stop):
    thread = threading.Thread(target=job)
    thread.start()
    try:
        yield
    finally:
        stop()
        thread.join()


@contextlib.contextmanager
def watched(simulation, **pacing):
    """Yields the runner, which runs, and the viewer's address."""
    from sim_node.frontends.viewer.live import Viewer

    runner = Runner(simulation, **pacing)
    with contextlib.closing(Viewer(runner, port=0)) as viewer, running(runner.run, runner.stop):
        yield runner, viewer.url


def connect(url, **options):
    """The page's socket, without a page."""
    import viser
    from websockets.sync import client

    protocols = [f"viser-v{viser.__version__}"]
    options = {"proxy": None, "max_size": None, "open_timeout": PATIENCE, "close_timeout": 0, **options}
    return client.connect(f"ws://{urlsplit(url).netloc}", subprotocols=protocols, **options)


def is_like(pixels, color, tolerance=40):
    return np.abs(np.asarray(pixels, int) - color).max(axis=-1) <= tolerance


class Tab:
    def __init__(self, page, url, size=(900, 400)):
        self.page = page
        page.set_default_timeout(1000 * PATIENCE)
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.add_init_script(ON_REQUEST)
        page.goto(f"{url}?fixedDpr=1")
        # The notice about software rendering would lie over the scene.
        page.add_style_tag(
            content=".mantine-Notifications-root { opacity: 0 } .mantine-Notification-root { height: 0 }"
        )
        self.until(lambda: page.evaluate("!!window.__viserMutable?.nodeRefFromName['/map']"))

    def until(self, check):
        return eventually(check, lambda: self.page.wait_for_timeout(100))

    def shows(self, text):
        self.until(lambda: text in self.page.evaluate("document.body.innerText"))

    def press(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()

    def control(self, label, place=0):
        return self.page.locator(f"//label[.='{label}']/following::input[not(@type='hidden')][{place + 1}]").first

    def tick(self, label):
        self.control(label).click()

    def choose(self, label, option):
        self.control(label).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def type(self, label, text):
        """Over what the box holds, which keeps the focus."""
        self.control(label).click()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.type(text)

    def pixel_of(self, x, y, z=0.0):
        return tuple(self.page.evaluate(PROJECT, [[float(x), float(y), float(z)]])[0])

    def picture(self):
        """(rows, columns, 3) RGB, on the page's white."""
        url = self.page.evaluate(PICTURE)
        image = cv2.imdecode(np.frombuffer(base64.b64decode(url.partition(",")[2]), np.uint8), cv2.IMREAD_UNCHANGED)
        alpha = image[:, :, 3:] / 255
        return np.rint(image[:, :, 2::-1] * alpha + 255 * (1 - alpha)).astype(int)

    def sees(self, *spots, tolerance=40):
        """Wait until each (point, colour) is in the picture, give or take a pixel."""

        def check():
            places = self.page.evaluate(PROJECT, [[*map(float, point), 0.0][:3] for point, _ in spots])
            picture = self.picture()
            for (point, color), (x, y) in zip(spots, np.array(places, float)):
                assert 1 <= x < picture.shape[1] and 1 <= y < picture.shape[0], f"{point} is out of sight"
                near = picture[int(y) - 1 : int(y) + 2, int(x) - 1 : int(x) + 2]
                assert is_like(near, color, tolerance).any(), f"{point} is {near[1, 1]}, not {color}"

        self.until(check)

    def drag(self, start, end, arrived):
        """The button is held until `arrived`, as a user holds it until the body follows."""
        mouse, start, end = self.page.mouse, self.pixel_of(*start), self.pixel_of(*end)
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=2)
        self.until(arrived)
        mouse.up()

    def axes(self):
        """Each plot's upright axis: its label and its limits."""
        read = "p => [p.chart.axes[1].label, p.chart.scales.y.min, p.chart.scales.y.max]"
        return self.page.evaluate(f"Object.values(window.__viserTestpoints.uplots ?? {{}}).map({read})")

    def curves(self):
        """For each plot, the first and last times on its axis, and the share of its width that its line covers."""
        return self.page.evaluate(CURVES, palette.ACCENT)

    def plots(self):
        """Each plot's times and values."""
        read = "Object.values(window.__viserTestpoints.uplots ?? {}).map(p => p.chart.data.map(row => [...row]))"
        return [np.array(data, float) for data in self.page.evaluate(read)]
