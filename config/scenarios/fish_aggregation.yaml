version: 1
description: Ten fish gather.
include: [fish_dispersion]
groups:
  fish: {controller: {distance: 0.3}}
