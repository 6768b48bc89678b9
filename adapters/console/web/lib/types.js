// The answers of the management API, as far as the console reads them.

/** @typedef {Record<string, unknown>} Table */
/** @typedef {{rate: number, samples?: {timestamp: number, sample: number}[]}} Details */
/** @typedef {Partial<Record<`${string}_details`, Details>> & {publish_in?: number, publish_out?: number}} Stats */

/**
 * @template T
 * @typedef {{items: T[], page: number, page_count: number, page_size: number, filtered_count: number, total_count: number}} Paged
 */

/**
 * @typedef {object} Depth
 * @property {number} messages
 * @property {number} messages_ready
 * @property {number} messages_unacknowledged
 * @property {Details} [messages_ready_details]
 * @property {Details} [messages_unacknowledged_details]
 */

/**
 * @typedef {object} Overview
 * @property {string} cluster_name
 * @property {string} product_version
 * @property {Stats} message_stats
 * @property {Record<string, Stats>} message_stats_by_protocol
 * @property {Depth} queue_totals
 * @property {Record<string, number>} object_totals
 * @property {Record<string, number>} [drops]
 * @property {{protocol: string, ip_address: string, port: number}[]} [listeners]
 */

/**
 * @typedef {{name: string, mem_alarm: boolean, disk_free_alarm: boolean} & Record<
 *   "uptime" | "processors" | "mem_used" | "mem_limit" | "disk_free" | "disk_free_limit" | "fd_used" | "fd_total", number>} Node
 */

/** @typedef {{reason?: string, warning?: string, unconsumed?: {vhost: string, name: string, messages: number, bytes: number}[]}} Health */

/**
 * @typedef {object} Declared
 * @property {string} name
 * @property {string} vhost
 * @property {string} type
 * @property {boolean} durable
 * @property {boolean} auto_delete
 * @property {Table} arguments
 * @property {string} [policy]
 * @property {Stats} [message_stats]
 */

/** @typedef {Declared & {internal: boolean}} Exchange */

/**
 * @typedef {Declared & Depth & {
 *   exclusive: boolean, role?: string, fault?: string, state: string, consumers: number, message_bytes: number, memory: number,
 *   operator_policy?: string, effective_policy_definition?: Table, consumer_details?: Consumer[], owner_pid_details?: {name: string},
 * }} Queue
 */

/**
 * @typedef {object} Edge
 * @property {string} destination
 * @property {string} destination_type
 * @property {string} routing_key
 * @property {boolean} [topic_filter]
 * @property {Table} arguments
 */

/** @typedef {Edge & {vhost: string, source: string, properties_key: string}} Binding */

/**
 * @typedef {object} Consumer
 * @property {string} consumer_tag
 * @property {{name: string, vhost: string}} queue
 * @property {{name?: string, connection_name?: string}} [channel_details]
 * @property {boolean} active
 * @property {boolean} ack_required
 * @property {number} prefetch_count
 */

/** @typedef {{filter?: string, qos?: number, group?: string, id?: string, destination?: string}} Subscription */

/**
 * @typedef {Record<"name" | "vhost" | "user" | "protocol" | "state", string> &
 *   Record<"connected_at" | "timeout" | "recv_oct" | "send_oct", number> & Stats & {
 *   client_id?: string, user_provided_name?: string, client_properties?: Table, subscriptions?: Subscription[],
 *   consumer_details?: Consumer[], ssl: boolean, ssl_protocol?: string, ssl_cipher?: string, peer_cert_subject?: string,
 * }} Connection
 */

/** @typedef {{number: number, confirm: boolean, transactional: boolean}} Channel */
/** @typedef {{name: string, tags: string[], password_hash?: string}} User */
/** @typedef {{user: string, vhost: string, exchange?: string, configure?: string, write: string, read: string}} Permission */
/** @typedef {Depth & {name: string, description?: string, message_stats?: Stats, messages_delayed?: number, retained_messages?: number}} VHost */
/** @typedef {{name: string, vhost: string, pattern: string, "apply-to": string, priority: number, definition: Table}} Policy */

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} exchange
 * @property {string} routing_key
 * @property {string} [topic]
 * @property {boolean} persistent
 * @property {number} time
 * @property {Table & {headers?: Table}} properties
 * @property {string} payload
 * @property {"string" | "base64"} payload_encoding
 * @property {number} payload_bytes
 * @property {string} [state] in a queue
 * @property {number} [delivery_count] in a queue
 * @property {number} [due] if it is delayed, with the kind of delay and the name of what has made it
 * @property {string} [kind]
 * @property {string} [name]
 * @property {number} [qos] if it is retained
 * @property {number} [routed] if it is watched, with the first few queues
 * @property {string[]} [queues]
 */

/** @typedef {{done: number, left: Record<string, number> | null, finished: boolean, reason?: string}} Progress */

/**
 * @typedef {object} Explanation
 * @property {{name: string, type: string, matched: Edge[], withheld: Edge[], unmatched: Edge[], unmatched_count: number,
 *   alternate?: string, delay?: number}[]} exchanges
 * @property {string[]} queues
 * @property {boolean} retained
 * @property {string} [refusal]
 */

export {};
