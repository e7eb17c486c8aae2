apiVersion: v2
name: c32
description: A GPU service for complex arrays, with one daemon on each GPU node
version: 0.1.0
appVersion: 0.1.0
