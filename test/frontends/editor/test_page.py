"""The editor as a user works it, in headless Chromium."""

import json
from pathlib import Path

import pytest

from sim_node.maps.load import MapSettings, load_map

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright: pip install playwright").expect

TEXT = """\
{
    "author":   "Zo\u00eb",
    "x_margin": [0, 40],
    "y_margin": [0, 30],
    "obstacles": [
        [[10.00, 10], [20,10], [20,10], [20, 20], [10.00, 20]]
    ],
    "robot_spawn_zones": [
        [[1, 1], [1, 5], [5, 5]],
        [[1, 24], [1, 28], [5, 28]]
    ],
    "robot_goal_zones": [[[34, 24], [34, 28], [38, 28]]],
    "robot_routes": [
        {"spawn_id": 0, "goal_id": 0, "waypoints": [[6, 4], [30, 4], [34, 22]], "note": 1e3},
        {"spawn_id": 1, "goal_id": 0, "waypoints": [[6, 26], [32, 26]]}
    ]
}
"""


class Editor:
    def __init__(self, page, server, bounds):
        self.page, self.server, self.path, self.bounds = page, server, server.file.path, bounds
        page.goto(server.url)
        self.settle()
        page.select_option("#snap", "1")

    def settle(self):
        expect(self.page.locator("body")).to_have_attribute("aria-busy", "false")

    @property
    def text(self):
        return self.page.input_value("#text")

    @property
    def data(self):
        return json.loads(self.text)

    def fill(self, text):
        self.page.fill("#text", text)
        self.settle()

    def floor(self):
        return self.page.evaluate("""() => {
            const {x, y, width, height} = document.querySelector(".floor").getBoundingClientRect();
            return {x, y, width, height};
        }""")

    def pixel(self, x, y):
        box, (x0, y0, x1, y1) = self.floor(), self.bounds
        return box["x"] + box["width"] * (x - x0) / (x1 - x0), box["y"] + box["height"] * (y1 - y) / (y1 - y0)

    def drag(self, start, end, release=True):
        start, end = self.pixel(*start), self.pixel(*end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=4)
        if release:
            self.page.mouse.up()
        self.settle()

    def click(self, *points):
        for point in points:
            self.page.mouse.click(*self.pixel(*point))
        self.settle()

    def press(self, keys):
        self.page.keyboard.press(keys)
        self.settle()

    def button(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.settle()

    def save(self):
        self.button("Save")
        expect(self.page.locator("#state")).to_have_text("Saved")


@pytest.fixture
def open_editor(page, serve, tmp_path):
    def start(text=TEXT, name="map.json", bounds=(0, 0, 40, 30)):
        if text is not None:
            (tmp_path / name).write_text(text, encoding="utf-8")
        return Editor(page, serve(tmp_path / name), bounds)

    return start


@pytest.fixture
def editor(open_editor):
    return open_editor()


def test_type_break_mend_drag_save_reload(editor, page):
    page.focus("#text")
    page.eval_on_selector("#text", "(text, at) => text.setSelectionRange(at, at)", TEXT.index("[[10.00"))
    page.keyboard.type("[[25, 10], [28, 10], [28, 13]]")
    editor.settle()
    expect(page.locator("#messages .error")).to_contain_text("line 6")
    expect(page.locator("#stale")).to_be_visible()
    expect(page.locator(".shape.obstacle")).to_have_count(1)

    page.keyboard.type(", ")
    expect(page.locator(".shape.obstacle")).to_have_count(2)
    expect(page.locator("#messages")).to_have_text("No errors or warnings.")

    editor.drag((15, 15), (15, 17))
    expected = TEXT.replace(
        "[[10.00, 10], [20,10], [20,10], [20, 20], [10.00, 20]]",
        "[[25, 10], [28, 10], [28, 13]], [[10.00, 12], [20,12], [20,12], [20, 22], [10.00, 22]]",
    )
    assert editor.text == expected
    assert editor.path.read_text(encoding="utf-8") == TEXT
    editor.press("Control+s")
    expect(page.locator("#state")).to_have_text("Saved")
    assert editor.path.read_text(encoding="utf-8") == expected

    page.reload()
    expect(page.locator("#text")).to_have_value(expected)


def test_upstreams_colours_and_zone_ids(open_editor, page):
    zone, route = [[1, 1], [1, 5], [5, 5]], {"waypoints": [[1, 1], [2, 2]]}
    more = {"ped_spawn_zones": [zone], "ped_goal_zones": [zone], "ped_crowded_zones": [zone], "ped_routes": [route]}
    open_editor(json.dumps(json.loads(TEXT) | more))
    for selector, colour in {
        ".obstacle .area": "0, 0, 0",
        ".robot_spawn text": "0, 0, 255",
        ".robot_goal text": "0, 128, 0",
        ".robot_route circle": "0, 128, 0",
        ".ped_spawn text": "255, 0, 0",
        ".ped_goal text": "255, 0, 255",
        ".ped_route circle": "255, 255, 0",
        ".ped_crowded text": "255, 165, 0",
    }.items():
        expect(page.locator(selector).first).to_have_css("fill", f"rgb({colour})")
    assert sorted(page.locator(".robot_spawn text").all_text_contents()) == ["0", "1"]


def test_pan_zoom_and_fit_leave_the_text_alone(editor, page):
    fitted, anchor = editor.floor(), editor.pixel(25, 15)
    page.mouse.move(*anchor)
    page.mouse.wheel(0, -200)
    page.wait_for_function("width => document.querySelector('.floor').getBBox().width > width", arg=fitted["width"] + 9)
    assert editor.pixel(25, 15) == pytest.approx(anchor, abs=2)
    target = editor.pixel(20, 12)
    editor.drag((25, 15), (20, 12))
    assert editor.pixel(25, 15) == pytest.approx(target, abs=2)
    editor.button("Fit")
    assert editor.floor() == fitted
    assert editor.text == TEXT


def test_the_text_follows_a_drag_and_escape_abandons_it(editor, page):
    editor.drag((30, 4), (31, 7), release=False)
    assert editor.text == TEXT.replace("[30, 4]", "[31, 7]")
    editor.press("Escape")
    page.mouse.up()
    assert editor.text == TEXT
    expect(page.locator("#undo")).to_be_disabled()


def test_repeated_corners_move_and_go_together(editor):
    editor.click((15, 15))
    editor.drag((20, 10), (23, 8))
    assert editor.data["obstacles"] == [[[10, 10], [23, 8], [23, 8], [20, 20], [10, 20]]]
    editor.press("Delete")
    assert editor.data["obstacles"] == [[[10, 10], [20, 20], [10, 20]]]


def test_a_double_click_adds_a_waypoint(editor, page):
    page.mouse.dblclick(*editor.pixel(18, 4))
    assert editor.text == TEXT.replace("[6, 4], ", "[6, 4], [18, 4], ")


def test_drawing_every_form(editor, page):
    editor.button("Obstacle")
    editor.drag((24, 12), (27, 15))
    editor.button("Obstacle")
    editor.click((2, 10), (6, 10), (4, 14), (2, 10))
    editor.button("Ped spawn")
    editor.drag((8, 6), (10, 8))
    editor.button("Ped spawn")
    editor.drag((36, 2), (39, 5))
    editor.button("Ped goal")
    editor.click((35, 14), (36, 17), (39, 17))
    editor.button("Ped route")
    editor.click((37, 6), (37, 13))
    editor.press("Enter")
    assert "\n        [[24, 12], [24, 15], [27, 15], [27, 12]],\n        [[2, 10], [6, 10], [4, 14]]\n" in editor.text
    assert editor.data["ped_goal_zones"] == [[[35, 14], [36, 17], [39, 17]]]
    assert editor.data["ped_routes"] == [{"spawn_id": 1, "goal_id": 0, "waypoints": [[37, 6], [37, 13]]}]
    editor.drag((37, 4), (36, 4))
    editor.save()
    saved = load_map(MapSettings(file=str(editor.path)), Path())
    assert saved.zones["ped_spawn_1"].bounds == (35, 2, 38, 5)


def test_deleting_a_zone_keeps_the_other_routes_on_theirs(editor, page):
    editor.click((2, 2))
    editor.button("Delete")
    assert editor.data["robot_spawn_zones"] == [[[1, 24], [1, 28], [5, 28]]]
    assert [route["spawn_id"] for route in editor.data["robot_routes"]] == [1, 0]
    expect(page.locator("#messages .warning")).to_contain_text("no zone robot_spawn_1")


def test_typing_and_the_mouse_share_one_history(editor):
    typed = TEXT.replace("Zo", "Chlo")
    editor.fill(typed)
    editor.drag((15, 15), (17, 15))
    dragged = editor.text
    editor.press("Delete")
    assert editor.data["obstacles"] == []
    for expected in (dragged, typed, TEXT):
        editor.press("Control+z")
        assert editor.text == expected
    editor.press("Control+Shift+z")
    editor.button("Redo")
    assert editor.text == dragged


def test_a_warning_leads_to_its_line(editor, page):
    editor.drag((30, 4), (15, 15))
    expect(page.locator("#messages .warning")).to_contain_text("line 14: robot_routes[0]: passes through an obstacle")
    page.click("#messages .warning")
    chosen = page.eval_on_selector("#text", "text => text.value.slice(text.selectionStart, text.selectionEnd)")
    assert chosen == editor.text.splitlines()[13]


def test_a_broken_text_is_neither_dragged_nor_saved(editor, page):
    editor.fill(broken := TEXT.replace("[0, 40]", "[40, 0]"))
    editor.drag((15, 15), (17, 15))
    editor.button("Save")
    expect(page.locator("#alert")).to_contain_text("Not saved. The simulator could not load this: line 3")
    assert (editor.text, editor.path.read_text(encoding="utf-8")) == (broken, TEXT)


def test_a_change_on_disk_loses_neither_text(editor, page):
    editor.fill(mine := TEXT.replace("Zo", "Chlo"))
    editor.path.write_text(theirs := TEXT.replace("40]", "50]"), encoding="utf-8")
    editor.button("Save")
    expect(page.locator("#alert")).to_contain_text("changed on disk")
    assert editor.path.read_text(encoding="utf-8") == theirs
    with page.expect_download() as download:
        editor.button("Download a copy")
    assert Path(download.value.path()).read_text(encoding="utf-8") == mine
    editor.button("Reload")
    expect(page.locator("#text")).to_have_value(theirs)
    editor.button("Undo")
    editor.save()
    assert editor.path.read_text(encoding="utf-8") == mine


def test_a_stopped_server_is_reported_and_the_text_stays(editor, page):
    editor.server.shutdown()
    editor.server.server_close()
    page.fill("#text", TEXT + " ")
    expect(page.locator("#alert")).to_contain_text("does not answer")
    assert editor.text == TEXT + " "


def test_markup_in_a_map_stays_text(open_editor, page):
    editor = open_editor(name="<i>.json")
    editor.fill(TEXT.replace("[0, 40]", '"<i>wide</i>"'))
    expect(page.locator("#messages")).to_contain_text("<i>wide</i>")
    expect(page.locator("#name")).to_have_text("<i>.json")
    expect(page.locator("i")).to_have_count(0)


@pytest.mark.parametrize("name", ["new.json", "new.svg", "new.yaml"])
def test_a_new_map_is_written_only_on_save(open_editor, page, name):
    editor = open_editor(None, name)
    expect(page.locator("#messages")).to_have_text("No errors or warnings.")
    assert not editor.path.exists()
    editor.save()
    assert load_map(MapSettings(file=name), editor.path.parent).zones["robot_spawn_0"].bounds == (2, 2, 6, 6)


def test_svg_is_edited_as_text_and_says_so(open_editor, page):
    editor = open_editor(None, "map.svg")
    expect(page.locator("#hint")).to_contain_text("SVG maps are edited as text")
    expect(page.get_by_role("button", name="Obstacle")).to_be_disabled()
    before = editor.text
    editor.drag((20, 15), (22, 15))
    assert editor.text == before
    editor.fill(before.replace("</svg>", '<circle id="obstacle" cx="5" cy="5" r="2"/></svg>'))
    expect(page.locator(".shape.obstacle")).to_have_count(2)


def test_the_oldest_schema_keeps_its_edges_and_count(open_editor):
    wall = {"Vertex": [[10, 10], [20, 10], [20, 20], [10, 10]], "Edges": [], "ID": 4}
    old = {"Obstacles": {"Obstacle_1": wall}, "NumberObstacles": "1", "x_margin": [0, 40], "y_margin": [0, 30]}
    editor = open_editor(json.dumps(old))
    editor.drag((18, 12), (19, 12))
    editor.button("Obstacle")
    editor.drag((2, 2), (5, 5))
    moved, drawn = editor.data["Obstacles"].values()
    assert moved["Edges"] == [[11, 21, 10, 10], [21, 21, 10, 20], [21, 11, 20, 10]]
    assert (drawn["ID"], len(drawn["Edges"]), editor.data["NumberObstacles"]) == (5, 4, "2")


def test_the_librarys_schema_gets_items_of_its_own_form(open_editor):
    editor = open_editor(json.dumps({"bounds": {"x_margin": [0, 40], "y_margin": [0, 30]}}, indent=2))
    editor.button("Crowded")
    editor.drag((2, 2), (5, 5))
    editor.button("Obstacle")
    editor.drag((12, 2), (15, 5))
    editor.drag((13, 3), (13, 4))
    assert editor.data["crowded_zones"][0]["zone_rect"] == [[2, 2], [2, 5], [5, 5]]
    assert editor.data["obstacles"][0]["vertices"] == [[12, 3], [12, 6], [15, 6], [15, 3]]


def test_a_drag_on_the_campus_changes_one_line(open_editor, page, samples):
    text = (samples / "robot_sf" / "uni_campus_big.json").read_text()
    editor = open_editor(text, bounds=(100, -40, 450, 200))
    expect(page.locator(".shape.obstacle")).to_have_count(35)
    editor.drag((149, 96), (149, 85))
    changed = [old for old, new in zip(text.splitlines(), editor.text.splitlines(), strict=True) if old != new]
    assert len(changed) == 1
    assert "[145.50, 78.56]" in changed[0]
