"""The one pipeline between an ideal robot and a real one. Settings, faults and `randomize` all act through it.

A command passes `motors`, with its `delay`, before the drive. The drive's motion passes `odometry`. A reading gets its
`range_noise` and then passes `latency`. `draws` gives each robot its own values of all their settings.
"""
