apiVersion: v2
name: c32
description: A GPU service for complex arrays, with one daemon on each GPU node
version: 0.2.0
appVersion: 0.2.0
