# Builds the package and runs its tests in simulation, on every push.
#
# sim is not on PyPI. In this repository's settings, under Actions, add a variable named SIM_GIT_URL that holds the
# address of a git repository of sim. End it in @ and a commit to keep one version.
name: test
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    container: ros:jazzy
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install sim
        env:
          SIM_GIT_URL: ${{ vars.SIM_GIT_URL }}
        run: |
          : "${SIM_GIT_URL:?Set the repository variable SIM_GIT_URL, as the top of this workflow says.}"
          apt-get update && apt-get install --yes python3-venv
          python3 -m venv --system-site-packages /opt/sim
          /opt/sim/bin/pip install "sim[test] @ git+$SIM_GIT_URL"
      - name: Build
        run: |
          source /opt/ros/jazzy/setup.bash
          colcon build
      - name: Test
        run: |
          source /opt/ros/jazzy/setup.bash
          source /opt/sim/bin/activate
          python -m pytest test --basetemp sim-results
      - name: Keep the logs, pictures and recordings of a failure
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: sim-results
          path: sim-results
