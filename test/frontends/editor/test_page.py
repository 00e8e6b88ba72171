"""The editor as a user works it, in headless Chromium."""

import itertools
import json
import time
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
        # It looks at every frame, where `expect` waits ever longer between looks.
        self.page.wait_for_function("() => document.body.ariaBusy === 'false'")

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

    def stop_server(self):
        self.server.shutdown()
        self.server.server_close()
        return self.server.server_address[1]

    def says(self, state):
        expect(self.page.locator("#state")).to_have_text(state)

    def asks_before_closing(self):
        """Tries to leave the page, and stays if it is asked."""
        return self.page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")

    def selected_text(self):
        return self.page.eval_on_selector("#text", "text => text.value.slice(text.selectionStart, text.selectionEnd)")

    def ids(self, end="spawn"):
        return [route[f"{end}_id"] for route in self.data["robot_routes"]]

    def after_a_pause(self):
        """Waits until the next click cannot be the second half of a double click."""
        self.page.wait_for_function(
            "since => performance.now() > since + 500", arg=self.page.evaluate("performance.now()")
        )

    def double_click(self, point):
        """With its own times, since a busy computer could leave too long between the halves."""
        session, (x, y), now = self.page.context.new_cdp_session(self.page), self.pixel(*point), time.time()
        for count, kind in itertools.product((1, 2), ("mousePressed", "mouseReleased")):
            event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": count, "timestamp": now}
            session.send("Input.dispatchMouseEvent", event)
        self.settle()

    def save(self):
        self.button("Save")
        self.says("Saved")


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


def test_a_double_click_adds_a_point_on_an_edge_and_nowhere_else(editor):
    editor.double_click((14, 13))
    assert editor.text == TEXT
    editor.double_click((18, 4))
    assert editor.text == TEXT.replace("[6, 4], ", "[6, 4], [18, 4], ")
    editor.double_click((15, 20.2))
    assert editor.data["obstacles"][0][3:] == [[20, 20], [15, 20], [10, 20]]
    # The nearest point of the grid is off this slanted edge.
    editor.double_click((31.5, 10.75))
    x, y = editor.data["robot_routes"][0]["waypoints"][3]
    assert y == pytest.approx(10.75, abs=0.2) and x == pytest.approx(30 + (y - 4) * 4 / 18, abs=0.002)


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

    editor.click((2, 25))
    editor.press("Delete")
    assert len(set(editor.ids())) == 2
    expect(page.locator("#messages .warning")).to_have_count(2)
    # In whichever order the zones are drawn again, each route gets its own back.
    for y, other, ids in ((24, 1, [1, 0]), (1, 24, [0, 1])):
        editor.button("Robot spawn")
        editor.drag((1, y), (5, y + 4))
        assert editor.ids() == ids
        expect(page.locator("#messages .warning")).to_contain_text(f"robot_routes[{ids.index(1)}]")
        editor.button("Robot spawn")
        editor.drag((1, other), (5, other + 4))
        assert editor.ids() == ids
        expect(page.locator("#messages")).to_have_text("No errors or warnings.")
        editor.press("Control+z")
        editor.press("Control+z")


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
    assert editor.selected_text() == editor.text.splitlines()[13]

    one_line = json.dumps(json.loads(TEXT) | {"author": "\U0001f916"}, ensure_ascii=False)
    for wrong, level, chosen in (
        ('"spawnid": 1', "warning", '"spawnid": 1'),
        ('"spawn_id": "one"', "error", '"spawn_id": "one"'),
        ('"spawn_id": one', "error", "one"),
    ):
        editor.fill(one_line.replace('"spawn_id": 1', wrong))
        page.eval_on_selector("#text", "text => text.scrollLeft = 0")
        page.click(f"#messages .{level}")
        assert editor.selected_text() == chosen
        assert page.eval_on_selector("#text", "text => text.scrollLeft > text.scrollWidth / 2")


def test_a_broken_text_is_neither_dragged_nor_saved(editor, page):
    editor.fill(broken := TEXT.replace("[0, 40]", "[40, 0]"))
    editor.drag((15, 15), (17, 15))
    editor.button("Save")
    expect(page.locator("#alert")).to_contain_text("Not saved. The simulator could not load this: line 3")
    assert (editor.text, editor.path.read_text(encoding="utf-8")) == (broken, TEXT)
    editor.fill(TEXT.replace("[0, 40]", "[0, 41]"))
    expect(page.locator("#alert")).to_be_hidden()
    editor.says("Unsaved changes")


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
    editor.says("Unsaved edits in Undo")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    editor.button("Undo")
    editor.save()
    assert not editor.asks_before_closing()
    expect(page.locator("#copy")).to_contain_text("kept as map.conflict-1.json")

    editor.path.write_text(later := TEXT.replace("40]", "60]"), encoding="utf-8")
    editor.says("Changed on disk")
    editor.button("Overwrite")
    editor.says("Saved")
    # Its own versions need no copy.
    editor.press("Control+z")
    editor.save()
    texts = {path.name: path.read_text(encoding="utf-8") for path in editor.path.parent.iterdir()}
    assert texts == {"map.json": TEXT, "map.conflict-1.json": theirs, "map.conflict-2.json": later}


def test_edits_that_reload_sets_aside_are_guarded_until_they_are_restored_or_discarded(editor):
    editor.fill(mine := TEXT.replace("Zo", "Chlo"))
    editor.button("Reload")
    editor.says("Unsaved edits in Undo")
    editor.drag((15, 15), (17, 15))
    editor.save()
    assert editor.asks_before_closing()
    editor.button("Bring them back")
    assert editor.text == mine
    editor.button("Reload")
    editor.says("Unsaved edits in Undo")
    editor.button("Discard them")
    editor.says("Saved")
    assert not editor.asks_before_closing()
    assert list(editor.path.parent.iterdir()) == [editor.path]


def test_an_empty_or_deleted_file_is_not_called_saved(open_editor, page):
    editor = open_editor(" \n")
    editor.says("Empty file, not saved yet")
    editor.drag((20, 15), (20, 18))
    editor.save()
    assert editor.path.read_text() == (text := editor.text)
    editor.path.unlink()
    editor.says("File deleted, not saved")
    editor.button("Reload")
    assert editor.text == text and editor.asks_before_closing()
    editor.save()
    assert editor.path.read_text() == text
    expect(page.locator("#alert")).to_be_hidden()


def test_undo_takes_back_one_waypoint_or_one_drag(editor):
    editor.drag((15, 15), (15, 16))
    editor.save()
    moved = editor.text
    editor.drag((15, 16), (15, 19), release=False)
    editor.press("Control+z")
    editor.page.mouse.up()
    assert editor.text == moved

    editor.button("Robot route")
    editor.click((6, 24), (12, 24), (18, 24), (24, 24))
    editor.says("Unfinished route, not saved")
    assert editor.asks_before_closing()
    for keys in ("Control+z", "Control+z", "Control+Shift+z"):
        editor.press(keys)
    editor.button("Undo")
    assert editor.text == moved
    # One Undo too many reaches the text, and Redo brings everything back in order.
    for keys, text in (("Control+z", TEXT), ("Control+Shift+z", moved)):
        for _ in range(3):
            editor.press(keys)
        assert editor.text == text
    editor.click((30, 24))
    editor.press("Control+s")
    editor.says("Unfinished route, not saved")
    editor.press("Enter")
    assert editor.data["robot_routes"][2]["waypoints"] == [[6, 24], [12, 24], [30, 24]]
    editor.press("Control+z")
    assert editor.text == moved


def test_a_new_route_gets_the_zones_that_hold_its_ends_or_whose_edges_are_nearest(open_editor):
    large, small, inner = [[1, 1], [1, 28], [20, 28]], [[21, 1], [21, 3], [23, 3]], [[9, 12], [9, 20], [19, 20]]
    zones = {"robot_spawn_zones": [small, large, inner], "robot_goal_zones": [small, large], "robot_routes": []}
    editor = open_editor(json.dumps(json.loads(TEXT) | zones | {"obstacles": []}))
    for waypoints in (((19, 2), (21, 7)), ((10, 14), (22, 2))):
        editor.button("Robot route")
        editor.click(*waypoints)
        editor.press("Enter")
    assert (editor.ids("spawn"), editor.ids("goal")) == ([1, 2], [1, 0])


def test_another_click_reaches_the_shape_underneath(open_editor, page):
    data = json.loads(TEXT)
    data["robot_routes"][0] = {**data["robot_routes"][1], "spawn_id": 0}
    editor = open_editor(json.dumps(data | {"ped_crowded_zones": [[[8, 8], [8, 22], [24, 22]]]}))
    for point, top, under in (((20, 26), "Robot route 1", "Robot route 0"), ((12, 12), "Crowded 0", "Obstacle 0")):
        editor.click(point)
        expect(page.locator("#hint")).to_contain_text(f"{top}. Click again")
        editor.after_a_pause()
        editor.click(point)
        expect(page.locator("#hint")).to_contain_text(under)
        editor.drag(point, (point[0], point[1] + 2))
    assert [route["waypoints"][0] for route in editor.data["robot_routes"]] == [[6, 28], [6, 26]]
    assert (editor.data["obstacles"][0][0], editor.data["ped_crowded_zones"][0][0]) == ([10, 12], [8, 8])


def test_a_route_with_no_waypoints_is_mended_with_the_mouse(open_editor, page):
    def with_route(**ids):
        return json.dumps(json.loads(TEXT) | {"robot_routes": [{**ids, "waypoints": []}]})

    def waypoints():
        return editor.data["robot_routes"][0]["waypoints"]

    editor = open_editor(with_route(spawn_id=0, goal_id=0))
    expect(page.locator("#messages")).to_contain_text("passes through an obstacle")
    editor.double_click((25, 3 + 22 * 23 / 33))
    editor.drag(waypoints()[1], (30, 5))
    assert waypoints() == [[3, 3], [30, 5], [36, 26]]
    expect(page.locator("#messages")).to_have_text("No errors or warnings.")

    # Losing a zone leaves it where it was.
    editor.fill(with_route(spawn_id=1, goal_id=0))
    editor.click((2, 25))
    editor.press("Delete")
    assert waypoints() == [[3, 26], [36, 26]]

    editor.fill(with_route(spawn_id=1))
    expect(page.locator("#messages .error")).to_contain_text("is empty")
    editor.drag((24, 15), (30, 26))
    assert waypoints() == [[3, 26], [30, 26]]
    editor.save()


def test_a_tab_outlives_its_server_and_writes_no_other_map(editor, page, serve):
    port = editor.stop_server()
    page.fill("#text", TEXT + " ")
    expect(page.locator("#alert")).to_contain_text("does not answer")
    assert editor.text == TEXT + " "

    # Of the same name and content, so that only its place tells it apart.
    (other := editor.path.parent / "other" / "map.json").parent.mkdir()
    other.write_text(TEXT, encoding="utf-8")
    editor.server = serve(other, port)
    page.context.new_page().goto(editor.server.url)
    expect(page.locator("#alert")).to_contain_text(f"now serves another map, {other}")
    editor.button("Reload")
    editor.button("Save")
    expect(page.locator("#alert")).to_contain_text("Not saved")
    editor.says("Unsaved changes")
    assert editor.text == TEXT + " "

    page.context.new_page().goto(serve(editor.path, editor.stop_server()).url)
    expect(page.locator("#alert")).to_be_hidden()
    editor.settle()
    editor.drag((15, 15), (15, 17))
    editor.button("Obstacle")
    editor.drag((24, 12), (27, 15))
    editor.save()
    assert [outline[0] for outline in json.loads(editor.path.read_bytes())["obstacles"]] == [[10, 12], [24, 12]]
    assert other.read_text(encoding="utf-8") == TEXT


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
