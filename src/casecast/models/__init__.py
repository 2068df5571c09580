"""Petri nets, process trees and BPMN diagrams, and the conversions between them."""
