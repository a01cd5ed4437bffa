SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA dbos;
CREATE FUNCTION dbos.enqueue_workflow(workflow_name text, queue_name text, positional_args json[] DEFAULT ARRAY[]::json[], named_args json DEFAULT '{}'::json, class_name text DEFAULT NULL::text, config_name text DEFAULT NULL::text, workflow_id text DEFAULT NULL::text, app_version text DEFAULT NULL::text, timeout_ms bigint DEFAULT NULL::bigint, deadline_epoch_ms bigint DEFAULT NULL::bigint, deduplication_id text DEFAULT NULL::text, priority integer DEFAULT NULL::integer, queue_partition_key text DEFAULT NULL::text, authenticated_user text DEFAULT NULL::text, authenticated_roles text DEFAULT NULL::text, delay_until_epoch_ms bigint DEFAULT NULL::bigint, application_name text DEFAULT NULL::text, object_name text DEFAULT NULL::text, object_id text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_workflow_id TEXT;
    v_serialized_inputs TEXT;
    v_owner_xid TEXT;
    v_recovery_attempts INT4 := 0;
    v_priority INT4;
    v_status TEXT;
BEGIN
    -- Validate required parameters
    IF workflow_name IS NULL OR workflow_name = '' THEN
        RAISE EXCEPTION 'Workflow name cannot be null or empty';
    END IF;
    IF queue_name IS NULL OR queue_name = '' THEN
        RAISE EXCEPTION 'Queue name cannot be null or empty';
    END IF;
    IF named_args IS NOT NULL AND jsonb_typeof(named_args::jsonb) != 'object' THEN
        RAISE EXCEPTION 'Named args must be a JSON object';
    END IF;
    IF workflow_id IS NOT NULL AND workflow_id = '' THEN
        RAISE EXCEPTION 'Workflow ID cannot be an empty string if provided.';
    END IF;
    IF delay_until_epoch_ms IS NOT NULL AND delay_until_epoch_ms < 0 THEN
        RAISE EXCEPTION 'delay_until_epoch_ms must be >= 0';
    END IF;
    IF (object_name IS NULL) != (object_id IS NULL) THEN
        RAISE EXCEPTION 'object_name and object_id must be given together';
    END IF;
    IF object_name = '' OR object_id = '' THEN
        RAISE EXCEPTION 'object_name and object_id cannot be empty strings';
    END IF;
    IF object_name IS NOT NULL AND (class_name IS NOT NULL OR config_name IS NOT NULL) THEN
        RAISE EXCEPTION 'object_name and object_id cannot be combined with class_name or config_name';
    END IF;
    v_workflow_id := COALESCE(workflow_id, gen_random_uuid()::TEXT);
    v_owner_xid := gen_random_uuid()::TEXT;
    v_priority := COALESCE(priority, 0);
    v_serialized_inputs := json_build_object(
        'positionalArgs', positional_args,
        'namedArgs', named_args
    )::TEXT;
    v_status := CASE WHEN delay_until_epoch_ms IS NULL THEN 'ENQUEUED' ELSE 'DELAYED' END;
    INSERT INTO "dbos".workflow_status (
        workflow_uuid, status,
        name, class_name, config_name,
        queue_name, deduplication_id, priority, queue_partition_key,
        application_version,
        recovery_attempts,
        workflow_timeout_ms, workflow_deadline_epoch_ms,
        parent_workflow_id, owner_xid, serialization,
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    ) VALUES (
        v_workflow_id, v_status,
        workflow_name, class_name, config_name,
        queue_name, deduplication_id, v_priority, queue_partition_key,
        app_version,
        v_recovery_attempts,
        timeout_ms, deadline_epoch_ms,
        NULL, v_owner_xid, 'portable_json',
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    )
    ON CONFLICT (workflow_uuid)
    DO UPDATE SET
        updated_at = EXCLUDED.updated_at;
    INSERT INTO "dbos".workflow_input (
        workflow_uuid, inputs
    ) VALUES (
        v_workflow_id, v_serialized_inputs
    )
    ON CONFLICT (workflow_uuid) DO NOTHING;
    RETURN v_workflow_id;
EXCEPTION
    WHEN unique_violation THEN
        RAISE EXCEPTION 'DBOS queue duplicated'
            USING DETAIL = format('Workflow %s with queue %s and deduplication ID %s already exists', v_workflow_id, queue_name, deduplication_id),
                ERRCODE = 'unique_violation';
END;
$$;
CREATE FUNCTION dbos.notifications_function() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    payload text := NEW.destination_uuid || '::' || NEW.topic;
BEGIN
    PERFORM pg_notify('dbos_notifications_channel', payload);
    RETURN NEW;
END;
$$;
CREATE FUNCTION dbos.send_message(destination_id text, message json, topic text DEFAULT NULL::text, message_id text DEFAULT NULL::text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_topic TEXT := COALESCE(topic, '__null__topic__');
    v_message_id TEXT := COALESCE(message_id, gen_random_uuid()::TEXT);
BEGIN
    INSERT INTO "dbos".notifications (
        destination_uuid, topic, message, message_uuid, serialization
    ) VALUES (
        destination_id, v_topic, message, v_message_id, 'portable_json'
    )
    ON CONFLICT (message_uuid) DO NOTHING;
    UPDATE "dbos".workflow_status
    -- Status is tested in SET, not WHERE, so the planner cannot scan idx_workflow_status_suspended.
    SET delay_until_epoch_ms = CASE WHEN status = 'SUSPENDED' THEN 0 ELSE delay_until_epoch_ms END
    WHERE workflow_uuid = destination_id
        AND suspend_key = v_topic;
EXCEPTION
    WHEN foreign_key_violation THEN
        RAISE EXCEPTION 'DBOS non-existent workflow'
            USING DETAIL = format('Destination workflow %s does not exist', destination_id),
                ERRCODE = 'foreign_key_violation';
END;
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE dbos.application_versions (
    version_id text NOT NULL,
    version_name text NOT NULL,
    version_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text
);
CREATE TABLE dbos.dbos_migrations (
    version bigint NOT NULL
);
CREATE TABLE dbos.durable_object_state (
    application_name text NOT NULL,
    object_name text NOT NULL,
    object_id text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.event_dispatch_kv (
    service_name text NOT NULL,
    workflow_fn_name text NOT NULL,
    key text NOT NULL,
    value text,
    update_seq numeric(38,0),
    update_time numeric(38,15)
);
CREATE TABLE dbos.external_objects (
    object_key text NOT NULL,
    store_id text NOT NULL,
    workflow_uuid text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE dbos.notifications (
    message_uuid text DEFAULT gen_random_uuid() NOT NULL,
    destination_uuid text NOT NULL,
    topic text,
    message text NOT NULL,
    created_at_epoch_ms bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    serialization text,
    consumed boolean DEFAULT false NOT NULL,
    consumed_by_function_id integer
);
CREATE TABLE dbos.operation_outputs (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    function_name text DEFAULT ''::text NOT NULL,
    output text,
    error text,
    child_workflow_id text,
    started_at_epoch_ms bigint,
    completed_at_epoch_ms bigint,
    serialization text,
    application_name text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.queues (
    queue_id text DEFAULT (gen_random_uuid())::text NOT NULL,
    name text NOT NULL,
    concurrency integer,
    worker_concurrency integer,
    rate_limit_max integer,
    rate_limit_period_sec double precision,
    priority_enabled boolean DEFAULT false NOT NULL,
    partition_queue boolean DEFAULT false NOT NULL,
    polling_interval_sec double precision DEFAULT 1.0 NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text,
    partition_concurrency integer,
    partition_worker_concurrency integer,
    partition_rate_limit_max integer,
    partition_rate_limit_period_sec double precision
);
CREATE TABLE dbos.streams (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    "offset" integer NOT NULL,
    function_id integer DEFAULT 0 NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_events (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_events_history (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_input (
    workflow_uuid text NOT NULL,
    inputs text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.workflow_output (
    workflow_uuid text NOT NULL,
    output text,
    error text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.workflow_schedules (
    schedule_id text NOT NULL,
    schedule_name text NOT NULL,
    workflow_name text NOT NULL,
    workflow_class_name text,
    schedule text NOT NULL,
    status text DEFAULT 'ACTIVE'::text NOT NULL,
    context text NOT NULL,
    last_fired_at text,
    automatic_backfill boolean DEFAULT false NOT NULL,
    cron_timezone text,
    queue_name text,
    application_name text,
    object_name text,
    object_id text,
    queue_partition_key text
);
CREATE TABLE dbos.workflow_status (
    workflow_uuid text NOT NULL,
    status text,
    name text,
    authenticated_user text,
    assumed_role text,
    authenticated_roles text,
    request text,
    output text,
    error text,
    executor_id text,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    application_version text,
    application_id text,
    class_name character varying(255) DEFAULT NULL::character varying,
    config_name character varying(255) DEFAULT NULL::character varying,
    recovery_attempts bigint DEFAULT 0,
    queue_name text,
    workflow_timeout_ms bigint,
    workflow_deadline_epoch_ms bigint,
    inputs text,
    started_at_epoch_ms bigint,
    deduplication_id text,
    priority integer DEFAULT 0 NOT NULL,
    queue_partition_key text,
    forked_from text,
    owner_xid text,
    parent_workflow_id text,
    serialization text,
    delay_until_epoch_ms bigint,
    was_forked_from boolean DEFAULT false NOT NULL,
    rate_limited boolean DEFAULT false NOT NULL,
    completed_at bigint,
    attributes jsonb,
    schedule_name text,
    debounce_deadline_epoch_ms bigint,
    is_debounced boolean DEFAULT false NOT NULL,
    application_name text,
    creator_xid text,
    suspend_key text,
    archive_pending boolean,
    result_waiter_ids text[],
    object_name text,
    object_id text
);
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.aliases (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    name character varying NOT NULL,
    model_id character varying NOT NULL,
    updated_at timestamp with time zone NOT NULL
);
CREATE TABLE public.dataset_holds (
    task_id character varying NOT NULL,
    dataset_id character varying NOT NULL
);
CREATE TABLE public.dataset_parts (
    dataset_id character varying NOT NULL,
    number integer NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE public.datasets (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    name text NOT NULL,
    sha256 character varying NOT NULL,
    derived_from character varying,
    summary text NOT NULL,
    roles text NOT NULL,
    description text NOT NULL,
    table_schema text NOT NULL
);
CREATE TABLE public.deliveries (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    webhook_id character varying NOT NULL,
    body character varying NOT NULL,
    status character varying NOT NULL,
    attempts integer NOT NULL,
    due_at double precision,
    error text
);
CREATE TABLE public.fits (
    task_id character varying NOT NULL,
    number integer NOT NULL,
    stored boolean NOT NULL,
    fraction double precision NOT NULL,
    seconds double precision NOT NULL,
    seen_at double precision NOT NULL,
    outcome bytea
);
CREATE TABLE public.jobs (
    id character varying NOT NULL,
    name text,
    kind character varying NOT NULL,
    dataset_id character varying NOT NULL,
    dataset_sha256 character varying NOT NULL,
    model_id character varying,
    best_fitness double precision,
    held_out_accuracy double precision,
    settings text NOT NULL,
    result text,
    history text,
    predictions bytea
);
CREATE TABLE public.models (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    format_version integer NOT NULL,
    name text,
    kind character varying NOT NULL,
    job_id character varying,
    dataset_id character varying,
    held_out_accuracy double precision,
    settings text NOT NULL,
    held_out text,
    table_schema text NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE public.runs (
    study_id character varying NOT NULL,
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    run text NOT NULL
);
CREATE TABLE public.studies (
    id character varying NOT NULL,
    name text,
    kind character varying NOT NULL,
    datasets text NOT NULL,
    optimizers text NOT NULL,
    repeats integer NOT NULL,
    settings text NOT NULL,
    entries text NOT NULL,
    result text,
    curves text
);
CREATE TABLE public.task_totals (
    type character varying NOT NULL,
    status character varying NOT NULL,
    within_seconds double precision NOT NULL,
    tasks bigint NOT NULL,
    seconds double precision NOT NULL,
    compute_seconds double precision NOT NULL,
    evaluations bigint NOT NULL
);
CREATE TABLE public.tasks (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    type character varying NOT NULL,
    status character varying NOT NULL,
    stopping_as character varying,
    error text,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    fit_count integer NOT NULL,
    batch_size integer NOT NULL,
    fits_stored integer NOT NULL,
    fits_done double precision NOT NULL,
    seconds double precision NOT NULL,
    evaluations bigint NOT NULL,
    max_seconds double precision,
    crashes integer NOT NULL,
    version character varying,
    idempotency_key character varying,
    request_digest character varying
);
CREATE TABLE public.webhooks (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    url text NOT NULL,
    address character varying NOT NULL,
    events text NOT NULL,
    secret bytea NOT NULL
);
CREATE TABLE public.workers (
    id character varying NOT NULL,
    created_at timestamp with time zone NOT NULL,
    host character varying NOT NULL,
    pid integer NOT NULL,
    version character varying NOT NULL,
    seen_at double precision NOT NULL
);
INSERT INTO dbos.application_versions VALUES ('1b791248-a6f5-4e93-b428-eb22d02b65c7', '1', 1798899115110, 1798899115110, 'swarmfit');
INSERT INTO dbos.dbos_migrations VALUES (142);
INSERT INTO dbos.queues VALUES ('72bbb080-bb56-4017-ba43-e01dd9cb6690', 'fits', NULL, 1, NULL, NULL, true, false, 1, 1798899103724, 1798899106640, 'swarmfit', NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_input VALUES ('066416d62e879df3024b3bb1.066416d62ea7d6adadca8239', '{"namedArgs":{},"positionalArgs":["066416d62e879df3024b3bb1",0,1]}', 1798899105713);
INSERT INTO dbos.workflow_input VALUES ('066416d62e879df3024b3bb1.066416d62ecd685bd14cfbfa', '{"namedArgs":{},"positionalArgs":["066416d62e879df3024b3bb1",1,2]}', 1798899105714);
INSERT INTO dbos.workflow_input VALUES ('066416d62e879df3024b3bb1.066416d62ed17a1eed54361e', '{"namedArgs":{},"positionalArgs":["066416d62e879df3024b3bb1",2,3]}', 1798899105715);
INSERT INTO dbos.workflow_input VALUES ('066416d6ca762fe251cc3c5a.066416d6ca7b57a746103d47', '{"namedArgs":{},"positionalArgs":["066416d6ca762fe251cc3c5a",0,3]}', 1798899115917);
INSERT INTO dbos.workflow_input VALUES ('066416d6cb81ee20fd50055c.066416d6cb87afc3bb1d267d', '{"namedArgs":{},"positionalArgs":["066416d6cb81ee20fd50055c",0,3]}', 1798899115986);
INSERT INTO dbos.workflow_input VALUES ('066416d6ccc2391968f6ed4d.066416d6cccf00ebd06fb310', '{"namedArgs":{},"positionalArgs":["066416d6ccc2391968f6ed4d",0,12]}', 1798899116070);
INSERT INTO dbos.workflow_input VALUES ('066416d6d4c0bde9e32d0ee3.066416d6d4c5db2917fdc29a', '{"namedArgs":{},"positionalArgs":["066416d6d4c0bde9e32d0ee3",0,3]}', 1798899116591);
INSERT INTO dbos.workflow_output VALUES ('066416d62e879df3024b3bb1.066416d62ea7d6adadca8239', 'null', NULL, 1798899115412);
INSERT INTO dbos.workflow_output VALUES ('066416d62e879df3024b3bb1.066416d62ecd685bd14cfbfa', 'null', NULL, 1798899115642);
INSERT INTO dbos.workflow_output VALUES ('066416d62e879df3024b3bb1.066416d62ed17a1eed54361e', 'null', NULL, 1798899115907);
INSERT INTO dbos.workflow_output VALUES ('066416d6ca762fe251cc3c5a.066416d6ca7b57a746103d47', 'null', NULL, 1798899115976);
INSERT INTO dbos.workflow_output VALUES ('066416d6cb81ee20fd50055c.066416d6cb87afc3bb1d267d', 'null', NULL, 1798899116051);
INSERT INTO dbos.workflow_output VALUES ('066416d6ccc2391968f6ed4d.066416d6cccf00ebd06fb310', 'null', NULL, 1798899116485);
INSERT INTO dbos.workflow_status VALUES ('066416d62e879df3024b3bb1.066416d62ea7d6adadca8239', 'SUCCESS', 'run_batch', NULL, NULL, NULL, NULL, NULL, NULL, '066416d63d112bc71343945e', 1798899105707, 1798899115412, '1', NULL, NULL, NULL, 1, 'fits', NULL, NULL, NULL, 1798899115157, NULL, 1, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798899115412, 'null', NULL, NULL, false, 'swarmfit', 'b938cc34-f3e9-4a2a-891c-7cd0b8908b2b', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('066416d62e879df3024b3bb1.066416d62ecd685bd14cfbfa', 'SUCCESS', 'run_batch', NULL, NULL, NULL, NULL, NULL, NULL, '066416d63d112bc71343945e', 1798899105714, 1798899115642, '1', NULL, NULL, NULL, 1, 'fits', NULL, NULL, NULL, 1798899115417, NULL, 1, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798899115642, 'null', NULL, NULL, false, 'swarmfit', '7b33c4d3-3e7a-4126-9c8c-7e3d17f8d30f', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('066416d62e879df3024b3bb1.066416d62ed17a1eed54361e', 'SUCCESS', 'run_batch', NULL, NULL, NULL, NULL, NULL, NULL, '066416d63d112bc71343945e', 1798899105715, 1798899115907, '1', NULL, NULL, NULL, 1, 'fits', NULL, NULL, NULL, 1798899115648, NULL, 1, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798899115907, 'null', NULL, NULL, false, 'swarmfit', 'a09ab0d6-c259-4b17-97be-a2151f864bcb', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('066416d6ca762fe251cc3c5a.066416d6ca7b57a746103d47', 'SUCCESS', 'run_batch', NULL, NULL, NULL, NULL, NULL, NULL, '066416d63d112bc71343945e', 1798899115917, 1798899115976, '1', NULL, NULL, NULL, 1, 'fits', NULL, NULL, NULL, 1798899115923, NULL, 1, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798899115976, 'null', NULL, NULL, false, 'swarmfit', '68a2c3a4-f4dc-4e88-a3be-4ed1d1f80330', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('066416d6cb81ee20fd50055c.066416d6cb87afc3bb1d267d', 'SUCCESS', 'run_batch', NULL, NULL, NULL, NULL, NULL, NULL, '066416d63d112bc71343945e', 1798899115985, 1798899116051, '1', NULL, NULL, NULL, 1, 'fits', NULL, NULL, NULL, 1798899115991, NULL, 1, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798899116051, 'null', NULL, NULL, false, 'swarmfit', 'dc4425e6-43ba-452b-b4ed-711b7a9a5cfd', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('066416d6ccc2391968f6ed4d.066416d6cccf00ebd06fb310', 'SUCCESS', 'run_batch', NULL, NULL, NULL, NULL, NULL, NULL, '066416d63d112bc71343945e', 1798899116069, 1798899116485, '1', NULL, NULL, NULL, 1, 'fits', NULL, NULL, NULL, 1798899116075, NULL, 2, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, 1798899116485, 'null', NULL, NULL, false, 'swarmfit', '4c4110bb-0950-4f71-b2a5-baeaab00b44e', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('066416d6d4c0bde9e32d0ee3.066416d6d4c5db2917fdc29a', 'ENQUEUED', 'run_batch', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1798899116591, 1798899116591, '1', NULL, NULL, NULL, 0, 'fits', NULL, NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'swarmfit', 'fa2a37c4-6ecf-42fc-8b44-c8bfa68e9967', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.alembic_version VALUES ('0001');
INSERT INTO public.aliases VALUES ('066416d6d391be0ebc1c56aa', '2027-01-02 14:11:56.511698+00', 'iris', '066416d6ca364d959335b5a5', '2027-01-02 14:11:56.511036+00');
INSERT INTO public.dataset_holds VALUES ('066416d6d4c0bde9e32d0ee3', '066416d62e0563061ec8023b');
INSERT INTO public.dataset_parts VALUES ('066416d62e0563061ec8023b', 0, '\xc8010000000000007b22666f726d6174223a312c2268656164696e67223a7b226e616d6573223a5b22736570616c206c656e6774682028636d29222c22736570616c2077696474682028636d29222c22706574616c206c656e6774682028636d29222c22706574616c2077696474682028636d29222c22636c617373222c2273697465225d2c2272656164696e67223a7b22666f726d6174223a22637376222c22677a6970223a66616c73652c22656e636f64696e67223a227574665f38222c227368656574223a6e756c6c2c2264656c696d69746572223a222c222c22646563696d616c223a222e222c22686561646572223a747275652c226865616465725f726f77223a312c22646174615f726f77223a322c227472616e73706f7365223a66616c73657d2c226465636c617265645f746172676574223a6e756c6c2c226465636c617265645f63617465676f726963616c223a5b5d2c227761726e696e6773223a5b5d7d2c22726f7773223a33382c22776f726473223a5b22222c227365746f7361222c227665727369636f6c6f72222c2276697267696e696361222c225ac3bc72696368222c224f736c6f225d2c22776f726465645f636f6c756d6e73223a5b342c355d7d20202020202020');
INSERT INTO public.dataset_parts VALUES ('066416d62e0563061ec8023b', 1, '\x020000000000000003000000000000000400000000000000050000000000000006000000000000000700000000000000080000000000000009000000000000000a000000000000000b000000000000000c000000000000000d000000000000000e000000000000000f0000000000000010000000000000001100000000000000120000000000000013000000000000001400000000000000150000000000000016000000000000001700000000000000180000000000000019000000000000001a000000000000001b000000000000001c000000000000001d000000000000001e000000000000001f0000000000000020000000000000002100000000000000220000000000000023000000000000002400000000000000250000000000000026000000000000002700000000000000');
INSERT INTO public.dataset_parts VALUES ('066416d62e0563061ec8023b', 2, '\x666666666666144000000000000014409a9999999999114033333333333313409a999999999915409a999999999915403333333333331340cdcccccccccc1440cdcccccccccc144000000000000016400000000000001440666666666666144033333333333315409a99999999991b40333333333333194000000000000014406666666666661640cdcccccccccc184033333333333319403333333333331b4000000000000016409a9999999999154066666666666616403333333333331740cdcccccccccc164033333333333319400000000000001a40cdcccccccccc1a403333333333331b400000000000001a409a99999999991b40cdcccccccccc1a409a999999999919409a999999999919403333333333331940cdcccccccccc1a40cdcccccccccc1a40cdcccccccccc18400000000000000c40cdcccccccccc0c40333333333333074000000000000008403333333333330f403333333333330b403333333333330b403333333333330b4066666666666610400000000000000c400000000000000c406666666666660e409a99999999990d40cdcccccccccc08406666666666660a40000000000000004033333333333307409a9999999999014000000000000004406666666666660640333333333333034000000000000008400000000000000840cdcccccccccc044033333333333307406666666666660a4000000000000008400000000000000440000000000000084000000000000008409a999999999909406666666666660a40666666666666064066666666666606403333333333330b40cdcccccccccc08406666666666660a403333333333330b40666666666666f63f666666666666f63f666666666666f63f000000000000f87fcdccccccccccf43f333333333333fb3f666666666666fe3f666666666666f63f000000000000f83fcdccccccccccf43fcdccccccccccf43f666666666666fe3f000000000000f83f9a99999999991340cdcccccccccc12400000000000000c40cdcccccccccc0c4000000000000012409a9999999999134033333333333313406666666666660e40000000000000124066666666666610400000000000001040cdcccccccccc104000000000000018403333333333331740333333333333174000000000000016400000000000001640cdcccccccccc1640cdcccccccccc16406666666666661640666666666666164066666666666616406666666666661640cdcccccccccc16409a999999999915409a9999999999c93f9a9999999999c93f9a9999999999c93f9a9999999999b93f9a9999999999d93f9a9999999999c93f9a9999999999c93f9a9999999999c93f9a9999999999b93f9a9999999999c93f333333333333d33f9a9999999999d93f9a9999999999c93f000000000000f83f9a9999999999f93f000000000000f03fcdccccccccccf43f000000000000f83f000000000000f83f666666666666f63f9a9999999999f13f000000000000f83fcdccccccccccf43f333333333333f33fcdccccccccccf43f00000000000004409a99999999990140cdccccccccccfc3fcdcccccccccc0040cdccccccccccfc3f6666666666660240cdcccccccccc0040cdcccccccccc00409a999999999901403333333333330340333333333333034000000000000004406666666666660240000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f000000000000f87f');
INSERT INTO public.dataset_parts VALUES ('066416d62e0563061ec8023b', 3, '\x01000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000001000000020000000200000002000000020000000200000002000000020000000200000002000000020000000200000002000000030000000300000003000000030000000300000003000000030000000300000003000000030000000300000003000000030000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000040000000500000004000000050000000400000005000000');
INSERT INTO public.datasets VALUES ('066416d62e0563061ec8023b', '2027-01-02 14:11:45.662349+00', '"table.csv"', '622caf01d5c68f7d6621de9f1079ab67d307d256629006b35f868258a239228d', NULL, '{"rows":38,"feature_count":5,"class_count":3,"target_name":"class","group":null}', '{"missing_values":[],"letter_case":null,"target":"class","group":null,"ignore":[],"include":[],"categorical":[],"numeric":[]}', '{"rows":38,"unlabelled_rows":0,"features":[{"name":"sepal length (cm)","type":"numeric","missing":0,"mean":5.852631578947368},{"name":"sepal width (cm)","type":"numeric","missing":0,"mean":3.1184210526315788},{"name":"petal length (cm)","type":"numeric","missing":1,"mean":3.8648648648648645},{"name":"petal width (cm)","type":"numeric","missing":0,"mean":1.2578947368421054},{"name":"site","type":"categorical","missing":0,"categories":["Oslo","Zürich"]}],"target":{"name":"class","classes":[{"label":"setosa","count":13},{"label":"versicolor","count":12},{"label":"virginica","count":13}]},"group":null,"ignored":[],"reading":{"format":"csv","gzip":false,"encoding":"utf_8","sheet":null,"delimiter":",","decimal":".","header":true,"header_row":1,"data_row":2,"transpose":false},"warnings":[]}', '{"missing_values":[],"letter_case":null,"columns":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","class","site"],"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"],"target":"class","group":null,"ids":[],"reading":{"format":"csv","gzip":false,"encoding":"utf_8","sheet":null,"delimiter":",","decimal":".","header":true,"header_row":1,"data_row":2,"transpose":false}}');
INSERT INTO public.jobs VALUES ('066416d62e879df3024b3bb1', NULL, 'training', '066416d62e0563061ec8023b', '622caf01d5c68f7d6621de9f1079ab67d307d256629006b35f868258a239228d', '066416d6ca364d959335b5a5', 1.022835239496077, 0.9473684210526315, '{"kind":"training","preset":"recommended","optimizer":{"name":"gwo","population":32,"a":2.0},"budget":{"iterations":null,"evaluations":200,"seconds":null,"patience":null,"target_fitness":null},"seed":0,"features":null,"scaler":"standard","class_weight":"none","evaluation":{"method":"cross_validation","folds":2,"test_fraction":null,"baselines":true},"hidden":[32],"activation":"relu","loss":"cross_entropy","weight_bound":1.0,"weight_decay":"auto","refine":true}', '{"search":{"fitness":1.022835239496077,"evaluations":200,"iterations":7,"seconds":0.0006984720002947142,"stopped_by":"evaluations"},"refinement":{"fitness_before":0.5013740703191603,"fitness_after":0.04001668995442611,"accuracy_before":0.7894736842105263,"iterations":125,"seconds":0.19844153599979109},"training":{"accuracy":1.0,"loss":0.008096214383840561},"chosen":{"k":null,"scale":null,"weight_decay":0.1,"search_rows":null,"screened_features":null},"held_out":{"rows":38,"accuracy":0.9473684210526315,"interval":[0.755217607803959,0.9905674100045946],"interval_method":"Wilson, widened for overlapping folds","balanced_accuracy":0.9487179487179488,"f1_macro":0.9465811965811967,"mcc":0.9250020073850066,"roc_auc":0.9917582417582418,"classes":[{"label":"setosa","rows":13,"recall":1.0,"precision":1.0},{"label":"versicolor","rows":12,"recall":1.0,"precision":0.8571428571428571},{"label":"virginica","rows":13,"recall":0.8461538461538461,"precision":1.0}],"confusion":[[13,0,0],[0,12,0],[0,2,11]],"method":"cross_validation","folds":[{"rows":19,"accuracy":1.0,"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"]},{"rows":19,"accuracy":0.8947368421052632,"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"]}]},"baselines":{"majority_class":{"accuracy":0.3157894736842105,"balanced_accuracy":0.3076923076923077,"gain":0.631578947368421,"gain_interval":[0.40444245992121713,0.858715434815625]},"logistic_regression":{"accuracy":0.868421052631579,"balanced_accuracy":0.8675213675213675,"gain":0.07894736842105263,"gain_interval":[-0.061197326223812604,0.21909206306591786]},"gradient_network":{"accuracy":0.9473684210526315,"balanced_accuracy":0.9487179487179488,"gain":0.0,"gain_interval":[-0.0715374328868024,0.0715374328868024]}},"features":[{"name":"sepal length (cm)","selected":true,"weight":0.3307017110125498,"frequency":1.0},{"name":"sepal width (cm)","selected":true,"weight":0.3294514653612707,"frequency":1.0},{"name":"petal length (cm)","selected":true,"weight":0.8026439776329887,"frequency":1.0},{"name":"petal width (cm)","selected":true,"weight":1.0,"frequency":1.0},{"name":"site","selected":true,"weight":0.13530450880470635,"frequency":1.0}],"stability":null,"front":null,"warnings":["On held-out rows the model does not clearly beat logistic regression: the difference is +7.9 points (95% interval -6.1 to +21.9).","On held-out rows the model does not clearly beat the same network trained by gradient descent alone: the difference is +0.0 points (95% interval -7.2 to +7.2).","One column alone gives the label away: ''petal length (cm)'', ''petal width (cm)''. If it was recorded after the outcome or derived from it, ignore it and run the job again."]}', '{"evaluations":[32,64,96,128,160,192,200],"best_fitness":[2.497027342887353,2.070452116387697,1.5378772991394452,1.1924208892191017,1.0638567793968956,1.024489058780705,1.022835239496077],"iterations":[1,2,3,4,5,6,7],"seconds":[0.0002490609999767912,0.0004642020003302605,0.0005292800001370779,0.0005759890000263113,0.0006203550001373515,0.0006635500003540074,0.0006984720002947142]}', '\x504b03042d000000000000002100b3ff0f4affffffffffffffff0a0014006865616465722e6e70790100100082000000000000008200000000000000934e554d5059010076007b276465736372273a20277c7531272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a2028322c292c207d2020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a7b7d504b03042d00000000000000210084fac08bffffffffffffffff08001400726f77732e6e707901001000b001000000000000b001000000000000934e554d5059010076007b276465736372273a20273c6938272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c292c207d20202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a00000000000000000100000000000000020000000000000003000000000000000400000000000000050000000000000006000000000000000700000000000000080000000000000009000000000000000a000000000000000b000000000000000c000000000000000d000000000000000e000000000000000f0000000000000010000000000000001100000000000000120000000000000013000000000000001400000000000000150000000000000016000000000000001700000000000000180000000000000019000000000000001a000000000000001b000000000000001c000000000000001d000000000000001e000000000000001f00000000000000200000000000000021000000000000002200000000000000230000000000000024000000000000002500000000000000504b03042d00000000000000210053cd7352ffffffffffffffff09001400666f6c64732e6e707901001000b001000000000000b001000000000000934e554d5059010076007b276465736372273a20273c6938272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c292c207d20202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a01000000000000000200000000000000010000000000000001000000000000000200000000000000020000000000000002000000000000000100000000000000020000000000000001000000000000000200000000000000010000000000000001000000000000000100000000000000020000000000000002000000000000000200000000000000010000000000000002000000000000000200000000000000020000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000002000000000000000200000000000000020000000000000001000000000000000100000000000000020000000000000002000000000000000100000000000000010000000000000002000000000000000200000000000000504b03042d000000000000002100479cb8fbffffffffffffffff0a0014006c6162656c732e6e707901001000b001000000000000b001000000000000934e554d5059010076007b276465736372273a20273c6938272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c292c207d20202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000504b03042d000000000000002100d3f57060ffffffffffffffff1100140070726f626162696c69746965732e6e70790100100010040000000000001004000000000000934e554d5059010076007b276465736372273a20273c6638272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c2033292c207d2020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200ab0e916b6e9d8ef3f4888e5c83171733fa8d49fa52bf3f93e9cabc1460dedef3ff2ef7a8e9e2d623fd0a22efb55a3183f23d075cdd089ef3f49af6217e0728d3fa0c547298bec083f2a3f9d428055e13f82618700b436dd3f252a203e7a4b5e3fb20492892eafef3f381d53439246833ff1c776056bb93d3fa083734a9491ef3f53dbaa0998d18a3fab83872eab2a393f126b44a5f2b7ef3f02c420b75a72813fc7e78ef87e1f323fa38e1d7763d7ef3f1006ad95aa2b743fe4e3d3c5ed4c013fecac9d3b1af3ef3f3e0cb462bf20583f15cd211f96ac1a3f96bfff910bd7ef3f5d2273593656743f274e89565300023f4e1827ab34b7ef3ff5d9bc2d9999813f5d45a20f8127333fc738b54004e6ef3f86ffe8ae7fb8693fca638ef7e6cf003f98240de6d1e2ef3f6f93d39ae2006d3f6be4e903ac9bf63e860027447c7c713fb5f71e910f60ea3f28e962d9ddf3c53f766d67f256c18b3fb4e0d3bd241be33f2d03c5ccabebd83fcb821d827f99aa3f4c74f93a1d2fee3fa0c4597266a5733f1e9cbfb2217f9c3f065e6cba7ec4ee3f754669ff0de2853f7904dbe7e18a603f773b6963dad3ee3f6698eeaaabb9a13f65d067cd98e6773feb84092623b3ee3f37b7ba85fad0a13f35fad653cbfd763fb1fe0b863c00ef3f5e6b8a69fc389a3f7f0838f20a728c3ff180e1027459ef3fcb76cfaae8617a3f9b531b247d49943f39919cd604e2ed3f8c422904f4baa73f7e81602e0f81823f53a870e1a6a0ef3f1aa6d5d5e154653f21a8dd0558a86d3ffdb7108da3ccef3f695a6ae91ab4653fbf4ef693775e723fa5ef8542f9c7ef3f23bd2352ce49633feb50fedd747cd33e2b5db9f8a603ec3e46981e3edaffef3f8bf5361b5e5d203fca487a7317636a3f48d2aa1297e4ef3f6fa94d30160c763ffc9a4de1c7bee93fbe2647c97f54c83fc448963c005d573fc858ff02b384af3f4fbfb14f06fced3fcb955f11e982813f1f624a05e475e33f143fe0ac2088d83f4be4d90dca67123f98d36a5eb270583fc75b806834f3ef3fbca3f260e0cc183f0dbc08d9f5d7543f0c74109ecdf4ef3f6a35a2e15d7f683fd0b53f78ab6dc43f57700ec415ccea3fab0de003ac70733fb66c0903c0b0d43f8a8973a6be80e53fc408cf161f30183f9b7ebc8d8094513f486bc03e74f6ef3f89262680ab9bee3e000c4525abd81d3fb255fb9ef2feef3f0ac53650c9a1263fe725da7a57c2693f6e22f08bd3e4ef3f0fd1043d8964653fd600aa4dcd9fb03f14bb0dcda1d6ed3f504b01022d032d000000000000002100b3ff0f4a82000000820000000a00000000000000000000008001000000006865616465722e6e7079504b01022d032d00000000000000210084fac08bb0010000b00100000800000000000000000000008001be000000726f77732e6e7079504b01022d032d00000000000000210053cd7352b0010000b00100000900000000000000000000008001a8020000666f6c64732e6e7079504b01022d032d000000000000002100479cb8fbb0010000b00100000a00000000000000000000008001930400006c6162656c732e6e7079504b01022d032d000000000000002100d3f57060100400001004000011000000000000000000000080017f06000070726f626162696c69746965732e6e7079504b050600000000050005001c010000d20a00000000');
INSERT INTO public.jobs VALUES ('066416d6ca762fe251cc3c5a', NULL, 'feature_selection', '066416d62e0563061ec8023b', '622caf01d5c68f7d6621de9f1079ab67d307d256629006b35f868258a239228d', '066416d6cb4fa2c7fdd18224', 0.07101537172864308, 1, '{"kind":"feature_selection","preset":"recommended","optimizer":{"name":"pso","population":32,"inertia":0.7298,"c1":1.49618,"c2":1.49618,"velocity_limit":0.5},"budget":{"iterations":null,"evaluations":200,"seconds":null,"patience":null,"target_fitness":null},"seed":0,"features":null,"scaler":"standard","class_weight":"none","evaluation":{"method":"cross_validation","folds":2,"test_fraction":null,"baselines":true},"objective":"soft","k":null,"distance":"manhattan","validation":"leave_one_out","screening":100,"seeding":true,"search_rows":2000,"min_features":1,"max_features":null,"keep":[],"size_penalty":0.005}', '{"search":{"fitness":0.07101537172864308,"evaluations":200,"iterations":7,"seconds":0.000973032000274543,"stopped_by":"evaluations"},"refinement":null,"training":null,"chosen":{"k":null,"scale":4.071731513159135,"weight_decay":null,"search_rows":38,"screened_features":5},"held_out":{"rows":38,"accuracy":1.0,"interval":[0.8371921167589148,1.0],"interval_method":"Wilson, widened for overlapping folds","balanced_accuracy":1.0,"f1_macro":1.0,"mcc":1.0,"roc_auc":1.0,"classes":[{"label":"setosa","rows":13,"recall":1.0,"precision":1.0},{"label":"versicolor","rows":12,"recall":1.0,"precision":1.0},{"label":"virginica","rows":13,"recall":1.0,"precision":1.0}],"confusion":[[13,0,0],[0,12,0],[0,0,13]],"method":"cross_validation","folds":[{"rows":19,"accuracy":1.0,"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"]},{"rows":19,"accuracy":1.0,"features":["sepal length (cm)","petal length (cm)","petal width (cm)"]}]},"baselines":{"majority_class":{"accuracy":0.3157894736842105,"balanced_accuracy":0.3076923076923077,"gain":0.6842105263157895,"gain_interval":[0.46450286415144026,0.9039181884801387]},"logistic_regression":{"accuracy":0.868421052631579,"balanced_accuracy":0.8675213675213675,"gain":0.13157894736842105,"gain_interval":[-0.03557174281091241,0.2987296375477545]},"all_features":{"accuracy":0.9210526315789473,"balanced_accuracy":0.9188034188034188,"gain":0.07894736842105263,"gain_interval":[-0.061197326223812604,0.21909206306591786]}},"features":[{"name":"sepal length (cm)","selected":false,"weight":0.0,"frequency":1.0},{"name":"sepal width (cm)","selected":false,"weight":0.0,"frequency":0.5},{"name":"petal length (cm)","selected":true,"weight":1.0,"frequency":1.0},{"name":"petal width (cm)","selected":true,"weight":1.0,"frequency":1.0},{"name":"site","selected":false,"weight":0.0,"frequency":0.5}],"stability":-0.2500000000000002,"front":[{"size":1,"fitness":0.25184489407261346,"features":["petal width (cm)"]},{"size":2,"fitness":0.06901537172864308,"features":["petal length (cm)","petal width (cm)"]},{"size":3,"fitness":0.0767637636845864,"features":["sepal length (cm)","petal length (cm)","petal width (cm)"]},{"size":4,"fitness":0.09139907487304255,"features":["sepal length (cm)","petal length (cm)","petal width (cm)","site"]},{"size":5,"fitness":0.16970089451432802,"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"]}],"warnings":["On held-out rows the model does not clearly beat logistic regression: the difference is +13.2 points (95% interval -3.6 to +29.9).","On held-out rows the model does not clearly beat plain k-NN on all features: the difference is +7.9 points (95% interval -6.1 to +21.9).","One column alone gives the label away: ''petal length (cm)'', ''petal width (cm)''. If it was recorded after the outcome or derived from it, ignore it and run the job again."]}', '{"evaluations":[32,64,96,128,160,192,200],"best_fitness":[0.10625320788909359,0.08096388821444694,0.07101537172864308,0.07101537172864308,0.07101537172864308,0.07101537172864308,0.07101537172864308],"iterations":[1,2,3,4,5,6,7],"seconds":[0.000279506999959267,0.00048173899995163083,0.0006041910000931239,0.0007027080000625574,0.0007927530000415572,0.0008807340000203112,0.000973032000274543]}', '\x504b03042d000000000000002100b3ff0f4affffffffffffffff0a0014006865616465722e6e70790100100082000000000000008200000000000000934e554d5059010076007b276465736372273a20277c7531272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a2028322c292c207d2020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a7b7d504b03042d00000000000000210084fac08bffffffffffffffff08001400726f77732e6e707901001000b001000000000000b001000000000000934e554d5059010076007b276465736372273a20273c6938272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c292c207d20202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a00000000000000000100000000000000020000000000000003000000000000000400000000000000050000000000000006000000000000000700000000000000080000000000000009000000000000000a000000000000000b000000000000000c000000000000000d000000000000000e000000000000000f0000000000000010000000000000001100000000000000120000000000000013000000000000001400000000000000150000000000000016000000000000001700000000000000180000000000000019000000000000001a000000000000001b000000000000001c000000000000001d000000000000001e000000000000001f00000000000000200000000000000021000000000000002200000000000000230000000000000024000000000000002500000000000000504b03042d00000000000000210053cd7352ffffffffffffffff09001400666f6c64732e6e707901001000b001000000000000b001000000000000934e554d5059010076007b276465736372273a20273c6938272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c292c207d20202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a01000000000000000200000000000000010000000000000001000000000000000200000000000000020000000000000002000000000000000100000000000000020000000000000001000000000000000200000000000000010000000000000001000000000000000100000000000000020000000000000002000000000000000200000000000000010000000000000002000000000000000200000000000000020000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000002000000000000000200000000000000020000000000000001000000000000000100000000000000020000000000000002000000000000000100000000000000010000000000000002000000000000000200000000000000504b03042d000000000000002100479cb8fbffffffffffffffff0a0014006c6162656c732e6e707901001000b001000000000000b001000000000000934e554d5059010076007b276465736372273a20273c6938272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c292c207d20202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000504b03042d0000000000000021000fb0bc2fffffffffffffffff1100140070726f626162696c69746965732e6e70790100100010040000000000001004000000000000934e554d5059010076007b276465736372273a20273c6638272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c2033292c207d2020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a4717187a7bd7ef3fb6c568008cc7733f04a8e5e2bcad1e3fe3d59fcf88baef3f09c776890513813fd60df0a4a3b1223f84cd99eadde3ee3f190367340180a13fb126097f0888403f5a1053794602e63f8d4dba2d48ecce3f15e2f2d93b15b23f5cfea1f22316ef3fd7b05470a3bd9c3f43e7e0da8e773f3f21c4234ea332ef3f7f6f8f840e3d993ff51503beeda13b3fa15ed1cf6891ef3f11508bb5c02e8b3fe3ea4187d5c22d3f0f378a0272e6ef3f593d14736ffc643f2cd1d20a3846423fd23f5e766ea2ef3f8eca72d6a9ff863f9139507f242e293f2be4a48024e5ef3f38959e7a00ab633feffdf481fbc14c3f4fe9c50a8da7ef3f75218f7d87bd853faab6a23d74cd273fea4c812982d4ef3fb899d3b4558c723f93892f54ac94493f4d823d7684cfef3fbed92d5264a9773f12f41fe2118c223f06cd0137838c513fd8d87a032328e23f844cd3752d9edb3f2a0e7aa7fa167a3fbd61e7de6f56e63f4e549357c4ead23f860408fdf2e2da3fe105a2dd9f3ee23f12f77df6a8f9833faa0861abd648ad3f051da6d6508eed3f0f4e7ad437a4933f6e540f74e8ed5b3f1c71c92278d5e03f760ef9d12139de3f36c9f0203df2783fc4a25d05d6bbe63f53f7c0008b24d23f7677918c0b486f3f0fdf011df220e63ff31ee3ae8b7fd33f812d9c4babb5b93f34eb26ff9f44ec3f83e3b1ec5295903f69ee7ff5c9adae3fd21a2fbf2084df3f5ee7200226a6dc3ff3af4547be838d3f0bb391276846ee3f4c6313f58d38a43f086bee784d52983f477b18ccfdcbe63fbf224090dfe2d03f06ac89db78bb813f885f064d6c23ee3f819cb7f85c5aa93f8a6b4eb069f9423fa409fcc257caa33fcb2b64299cbeee3f833ea6b04892263f4cfcea305973bc3f129657b52b70ec3f991b44b3f7974a3fa96d43038085c53f8f534201fa97ea3f837cc5dd6f983c3f38b460880b06bd3fc930f880ab5bec3f4a8e270953bf593f29c15aad0455cd3fefbb242bdf9de83f867e78df43fa243f09deb2383cc8b33fb6acabd4a885ed3ff3bb84b752f9403f24484f2b8377b63fcc35e845d12ced3f02382477cd994a3fad89c4c84ab7ba3fbca5893370a2ec3f98f57175292a453fbd9106b09f41b53f4bd1a17f8152ed3fa47357edd8904b3ff8eddb66aa17cc3fa6ae0d3031f3e83f08f4b9ecf4872b3ffa04bc5090f3b43fc2b39976d55fed3f976dedffa9762c3fee3a12bfe408a73f7add6e49aa8dee3ff624b640281e543f5608a6a1060bc13fd82276432fb3eb3f504b01022d032d000000000000002100b3ff0f4a82000000820000000a00000000000000000000008001000000006865616465722e6e7079504b01022d032d00000000000000210084fac08bb0010000b00100000800000000000000000000008001be000000726f77732e6e7079504b01022d032d00000000000000210053cd7352b0010000b00100000900000000000000000000008001a8020000666f6c64732e6e7079504b01022d032d000000000000002100479cb8fbb0010000b00100000a00000000000000000000008001930400006c6162656c732e6e7079504b01022d032d0000000000000021000fb0bc2f100400001004000011000000000000000000000080017f06000070726f626162696c69746965732e6e7079504b050600000000050005001c010000d20a00000000');
INSERT INTO public.jobs VALUES ('066416d6cb81ee20fd50055c', NULL, 'feature_scaling', '066416d62e0563061ec8023b', '622caf01d5c68f7d6621de9f1079ab67d307d256629006b35f868258a239228d', '066416d6cc6a9397ba7b60b9', 0.09708364383054703, 1, '{"kind":"feature_scaling","preset":"recommended","optimizer":{"name":"cmaes","population":32,"sigma":0.2,"diagonal_above":100},"budget":{"iterations":null,"evaluations":200,"seconds":null,"patience":null,"target_fitness":null},"seed":0,"features":null,"scaler":"standard","class_weight":"none","evaluation":{"method":"cross_validation","folds":2,"test_fraction":null,"baselines":true},"objective":"soft","k":null,"distance":"manhattan","validation":"leave_one_out","screening":100,"seeding":true,"search_rows":2000}', '{"search":{"fitness":0.09708364383054703,"evaluations":200,"iterations":7,"seconds":0.001217406999785453,"stopped_by":"evaluations"},"refinement":null,"training":null,"chosen":{"k":null,"scale":6.038177232156697,"weight_decay":null,"search_rows":38,"screened_features":5},"held_out":{"rows":38,"accuracy":1.0,"interval":[0.8371921167589148,1.0],"interval_method":"Wilson, widened for overlapping folds","balanced_accuracy":1.0,"f1_macro":1.0,"mcc":1.0,"roc_auc":1.0,"classes":[{"label":"setosa","rows":13,"recall":1.0,"precision":1.0},{"label":"versicolor","rows":12,"recall":1.0,"precision":1.0},{"label":"virginica","rows":13,"recall":1.0,"precision":1.0}],"confusion":[[13,0,0],[0,12,0],[0,0,13]],"method":"cross_validation","folds":[{"rows":19,"accuracy":1.0,"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"]},{"rows":19,"accuracy":1.0,"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"]}]},"baselines":{"majority_class":{"accuracy":0.3157894736842105,"balanced_accuracy":0.3076923076923077,"gain":0.6842105263157895,"gain_interval":[0.46450286415144026,0.9039181884801387]},"logistic_regression":{"accuracy":0.868421052631579,"balanced_accuracy":0.8675213675213675,"gain":0.13157894736842105,"gain_interval":[-0.03557174281091241,0.2987296375477545]},"all_features":{"accuracy":0.9210526315789473,"balanced_accuracy":0.9188034188034188,"gain":0.07894736842105263,"gain_interval":[-0.061197326223812604,0.21909206306591786]}},"features":[{"name":"sepal length (cm)","selected":true,"weight":0.7954295893993217,"frequency":1.0},{"name":"sepal width (cm)","selected":true,"weight":0.09406598570809918,"frequency":1.0},{"name":"petal length (cm)","selected":true,"weight":0.9167561863811033,"frequency":1.0},{"name":"petal width (cm)","selected":true,"weight":1.0,"frequency":1.0},{"name":"site","selected":true,"weight":0.019666231191812416,"frequency":1.0}],"stability":null,"front":null,"warnings":["On held-out rows the model does not clearly beat logistic regression: the difference is +13.2 points (95% interval -3.6 to +29.9).","On held-out rows the model does not clearly beat plain k-NN on all features: the difference is +7.9 points (95% interval -6.1 to +21.9).","One column alone gives the label away: ''petal length (cm)'', ''petal width (cm)''. If it was recorded after the outcome or derived from it, ignore it and run the job again."]}', '{"evaluations":[32,64,96,128,160,192,200],"best_fitness":[0.17922970660402293,0.11262748007554702,0.10423471438812396,0.10423471438812396,0.10154778322953706,0.10154778322953706,0.09708364383054703],"iterations":[1,2,3,4,5,6,7],"seconds":[0.00021770500006823568,0.0005220689999987371,0.000736598999992566,0.0008697980001670658,0.0009871930001281726,0.0010974980000355572,0.001217406999785453]}', '\x504b03042d000000000000002100b3ff0f4affffffffffffffff0a0014006865616465722e6e70790100100082000000000000008200000000000000934e554d5059010076007b276465736372273a20277c7531272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a2028322c292c207d2020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a7b7d504b03042d00000000000000210084fac08bffffffffffffffff08001400726f77732e6e707901001000b001000000000000b001000000000000934e554d5059010076007b276465736372273a20273c6938272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c292c207d20202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a00000000000000000100000000000000020000000000000003000000000000000400000000000000050000000000000006000000000000000700000000000000080000000000000009000000000000000a000000000000000b000000000000000c000000000000000d000000000000000e000000000000000f0000000000000010000000000000001100000000000000120000000000000013000000000000001400000000000000150000000000000016000000000000001700000000000000180000000000000019000000000000001a000000000000001b000000000000001c000000000000001d000000000000001e000000000000001f00000000000000200000000000000021000000000000002200000000000000230000000000000024000000000000002500000000000000504b03042d00000000000000210053cd7352ffffffffffffffff09001400666f6c64732e6e707901001000b001000000000000b001000000000000934e554d5059010076007b276465736372273a20273c6938272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c292c207d20202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a01000000000000000200000000000000010000000000000001000000000000000200000000000000020000000000000002000000000000000100000000000000020000000000000001000000000000000200000000000000010000000000000001000000000000000100000000000000020000000000000002000000000000000200000000000000010000000000000002000000000000000200000000000000020000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000002000000000000000200000000000000020000000000000001000000000000000100000000000000020000000000000002000000000000000100000000000000010000000000000002000000000000000200000000000000504b03042d000000000000002100479cb8fbffffffffffffffff0a0014006c6162656c732e6e707901001000b001000000000000b001000000000000934e554d5059010076007b276465736372273a20273c6938272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c292c207d20202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000100000000000000010000000000000001000000000000000200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000504b03042d000000000000002100e6b2fd6effffffffffffffff1100140070726f626162696c69746965732e6e70790100100010040000000000001004000000000000934e554d5059010076007b276465736372273a20273c6638272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c2033292c207d2020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a3d6918f369dbef3ff05d94acc50a723f2be7c0cd3110103f88bee1d492c2ef3f1b1bc4961ff97d3f1720940bbfae273fc5619030e08def3f42d507b2c13e8c3fe150ee778a4c223f589fb4330e71e13f918abdd596a0d83ff8da640b33f5b13fe1aa66ca1c34ef3f4237da175dde983fcd930d6a33c1433f29591a589143ef3f410bbab188fc963fe9f1595f8929423f109d31c2f09aef3f4300e0bc24a7883fe37517d75695333fd7b6df7b5adeef3f17acebee57f46f3f1ebed715c3122b3f60986dfaa7b5ef3f9d99d325c122823fd59b93b10fd02c3f140a08183fe0ef3fbf79bf9f6e256d3f7090b3c1cadb343f8e233f5d6daaef3f552eaa1b00e0843f58c19d911295303f8774a0a544a2ef3fcfda3f66a978863f6c6c6034a6c53e3faad43cdbded2ef3f84dba8c0c13e763fede2333b2874143f4c90ce611a20463f423a050582aee33f37a4c4e8eb97d83f78f113c32738803f028d1855890be33f7146b6172c67d93f95170ce3acf9d53f326041dd6fbae43fe500254e6c2e823fe2d31b9e974da53f43a198688312ee3fd32fb4b06314933f2e2d220a66e35c3fa19e63a6b5b5e33f90a02e4db177d83f4d3459cac74e753f6b25b335595de83fb2a0e0ea24e0cd3fa6fb55693b926f3f082e3380220ae73ff8f7c68896acd13fc8de7a69b122b33f6234a5c72229ed3f5cf1dbcac2a18c3fc28e24d499c6993faf3b0287a325e43fb63fb9544f18d63f120e1bcad3b6883f7ea076cc0082ee3f95340f463eb2a13f4571faf2c51e943f9e2d48e5311bea3f62fb7fac5f0fc53f6bc22947ad76813fb46a8a005d47ee3f25e48ea5842ca73fdbab56dad234263f1ff02e8cd464a33f936b0f6a4fc8ee3fd70726e2cace193fd341c4cd0902b93f9666f04ff0deec3f58185c8bbdf24f3fbb6df5ec7278ce3f8bcd5f95e659e83f82091cbef1f73c3fe281aed56982bb3f436c12c7138cec3fc8ef3d5d6b985e3f65f67b749f22d03fd665131064dfe73fca07df8dd358153f7380a3486a38b13ff9204ff047d8ed3ffedc2d4d57df243f038e399035bcb23f62fb83582ba7ed3f28b23bfdad884b3f4b997a0fd31fbc3fea5d91722375ec3f9a59dfc1704c473ffee2802a152bb83fca6b7f3ecaf4ec3f94e8ce8957ce313fd28652a51286c23f6f24ba8b415ceb3fa5f26f6e9bd0153fb6474f7bec46af3f05986fb3e20aee3fe19823344f542d3f360e3874f9c8a13fe33cc9239be1ee3fc4792fa148c8563fd52093b0db7bb73f29049d652005ed3f504b01022d032d000000000000002100b3ff0f4a82000000820000000a00000000000000000000008001000000006865616465722e6e7079504b01022d032d00000000000000210084fac08bb0010000b00100000800000000000000000000008001be000000726f77732e6e7079504b01022d032d00000000000000210053cd7352b0010000b00100000900000000000000000000008001a8020000666f6c64732e6e7079504b01022d032d000000000000002100479cb8fbb0010000b00100000a00000000000000000000008001930400006c6162656c732e6e7079504b01022d032d000000000000002100e6b2fd6e100400001004000011000000000000000000000080017f06000070726f626162696c69746965732e6e7079504b050600000000050005001c010000d20a00000000');
INSERT INTO public.jobs VALUES ('066416d6d4c0bde9e32d0ee3', NULL, 'feature_selection', '066416d62e0563061ec8023b', '622caf01d5c68f7d6621de9f1079ab67d307d256629006b35f868258a239228d', NULL, NULL, NULL, '{"kind":"feature_selection","preset":"recommended","optimizer":{"name":"pso","population":32,"inertia":0.7298,"c1":1.49618,"c2":1.49618,"velocity_limit":0.5},"budget":{"iterations":null,"evaluations":200,"seconds":null,"patience":null,"target_fitness":null},"seed":0,"features":null,"scaler":"standard","class_weight":"none","evaluation":{"method":"cross_validation","folds":2,"test_fraction":null,"baselines":true},"objective":"soft","k":null,"distance":"manhattan","validation":"leave_one_out","screening":100,"seeding":true,"search_rows":2000,"min_features":1,"max_features":null,"keep":[],"size_penalty":0.005}', NULL, NULL, NULL);
INSERT INTO public.models VALUES ('066416d6ca364d959335b5a5', '2027-01-02 14:11:55.898474+00', 1, NULL, 'training', '066416d62e879df3024b3bb1', '066416d62e0563061ec8023b', 0.9473684210526315, '{"kind":"training","preset":"recommended","optimizer":{"name":"gwo","population":32,"a":2.0},"budget":{"iterations":null,"evaluations":200,"seconds":null,"patience":null,"target_fitness":null},"seed":0,"features":null,"scaler":"standard","class_weight":"none","evaluation":{"method":"cross_validation","folds":2,"test_fraction":null,"baselines":true},"hidden":[32],"activation":"relu","loss":"cross_entropy","weight_bound":1.0,"weight_decay":"auto","refine":true}', '{"rows":38,"accuracy":0.9473684210526315,"interval":[0.755217607803959,0.9905674100045946],"interval_method":"Wilson, widened for overlapping folds","balanced_accuracy":0.9487179487179488,"f1_macro":0.9465811965811967,"mcc":0.9250020073850066,"roc_auc":0.9917582417582418,"classes":[{"label":"setosa","rows":13,"recall":1.0,"precision":1.0},{"label":"versicolor","rows":12,"recall":1.0,"precision":0.8571428571428571},{"label":"virginica","rows":13,"recall":0.8461538461538461,"precision":1.0}],"confusion":[[13,0,0],[0,12,0],[0,2,11]],"method":"cross_validation","folds":[{"rows":19,"accuracy":1.0,"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"]},{"rows":19,"accuracy":0.8947368421052632,"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"]}]}', '{"missing_values":[],"letter_case":null,"columns":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","class","site"],"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"],"target":"class","group":null,"ids":[],"reading":{"format":"csv","gzip":false,"encoding":"utf_8","sheet":null,"delimiter":",","decimal":".","header":true,"header_row":1,"data_row":2,"transpose":false}}', '\x504b03042d00000000000000210092913db4ffffffffffffffff0a0014006865616465722e6e70790100100005020000000000000502000000000000934e554d5059010076007b276465736372273a20277c7531272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a20283338392c292c207d202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a7b22666f726d61745f76657273696f6e223a312c22636c6173736573223a5b227365746f7361222c227665727369636f6c6f72222c2276697267696e696361225d2c226665617475726573223a5b7b226e616d65223a22736570616c206c656e6774682028636d29222c2263617465676f72696573223a6e756c6c7d2c7b226e616d65223a22736570616c2077696474682028636d29222c2263617465676f72696573223a6e756c6c7d2c7b226e616d65223a22706574616c206c656e6774682028636d29222c2263617465676f72696573223a6e756c6c7d2c7b226e616d65223a22706574616c2077696474682028636d29222c2263617465676f72696573223a6e756c6c7d2c7b226e616d65223a2273697465222c2263617465676f72696573223a5b224f736c6f222c225ac3bc72696368225d7d5d2c22636c6173736966696572223a7b226c6179657273223a5b362c33322c335d2c2261637469766174696f6e223a2272656c75222c226c6f7373223a2263726f73735f656e74726f7079227d7d504b03042d000000000000002100b1730cbfffffffffffffffff0c001400656e636f64696e672e6e70790100100010010000000000001001000000000000934e554d5059010076007b276465736372273a20273c6638272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a2028332c2036292c207d202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a9276ac401869174028afa1bc86f20840d8505e43790d0f4005c2483b5620f43f000000000000e03f000000000000e03fad8f909928b8e63f4ca7b01c7eeadc3fd2db10de7ad0fb3f6a97b1aa63e6ea3f000000000000f03f000000000000f03f0000000000001740cdcccccccccc084000000000000012409a9999999999f53f000000000000e03f000000000000e03f504b03042d000000000000002100a401ee23ffffffffffffffff0b001400776569676874732e6e707901001000980a000000000000980a000000000000934e554d5059010076007b276465736372273a20273c6638272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a20283332332c292c207d202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a446396ab0cee203feb58ec000cb8a43f31f40f691d76bbbf74b89f6147f3b63fafd96d8a385aa3bf00d79ac1b537a2bfa062f234acfdd6bfaa068154c5b6c1bf8bfc973836519bbf4f3e55d383a0b13f39563f0a0950c6bf89873c2cbd3f8b3ff972100e444e923f4d3cb719b3c27e3f74500f7d033d133f01a2d7590213d7bf7e9c5c2b1fd0cebfbbf72635d1ced23f782be2ef58aa31bff0cfd5a74b31bebf0150c3b95fcfb3bf72d4912c8809c3bf5419d35414c29e3f671c89040a9104bf0e7791af3da5cfbfc1da86c5127eb1bf22254518a0c2b13fc1d0902f9e5d1a3fa7617df092679abf079045ea65108d3f373cba9cf517d5bf2ba769cd109b143f39523fb6b6ba2a3ff310adfc835301bfa21cc17382fcb23f66d0506560a6acbf461947e7c91da23f768cc7b691b4953f6849a58ea2c0d83f7e89db1250d0c33fa5475ad6d5ee8c3fe69304bc90e2a6bfc4f1157740d3b93fa4d34265335580bf9540c31e43c0403fda4e48fded01663fac3e632a19faf33e81725f56ba98d93fd334ba1fadfbd03fded98baf2425c8bf136279a3b49d20bf9eff61429bdab23f26b202d6a831a83fc686f3990ab5c43f30c0e16bbbe97e3f14addd5a71120abf33bf0bf91ef5d03f793f9a70a2bbb33f103bc1d28918a7bfdb07526d744cfd3edeafd51502b0903fa6b708ef5ab157bfcacdd56b35b4d63fc8012beef8291abf0fc6b2ae8c13263f0bfdf7a131f9f63ffbbd53b70899c0bfbe9619817718c03fc0e9af0ffe4a95bfb9187c647569adbf1b03006364ddc9bfa238246d401eb4bf1abac2da6e35acbfe7aef4b3e0d3b73f4131746c8b91d3bfa0237aad397d943f9c5d47908ce2e33f4d1f6d380e54e03f12ff8a587958143fb19bf72fed32cabfff66f1534876c1bf5cb3811363a5d93f8fc91b472f02f53e8fcde8e1a6d6c6bf005201f31e23bfbfdb446b210c5db5bf271684b9712deb3f279747ddeae9fb3e289019bf3ac4c1bfbd8805958914a4bf6d4fc070881fb83fb309f97e0ecd1a3f67bcf1bbe931a4bf11cee3b38789dc3fc90375512dc5c7bf91c884bcdd7f0b3f90bf7352805f2b3f28b8f0feb5abf73f234c26a07de9cbbfb8f1c1df9ca2c93ff4fda3fd4c22b1bfc162b295322eb6bff3481c0b728ae4bf9ffa8c792df3cfbf37c52f66ff85b3bf949e68b73e57c33f8b54a36b46b7dcbf2079e59475d89f3f734e1df6b280e43f520d5d3281d0e03f3eadcd01004af4be8480661cbfc3e4bf2504ddeab9a9dbbf2513cac27cbde43f339240d51d4a16bf89e4bd53f8c2d1bf8f4c660571c1c7bf3ec0e673760ad1bf96bac89b000dec3f1bae55180922eabe50eca2506339dcbfe8a7267864d8bfbff45422d51295c33f8e113f1b6395fcbe4e5c12944633afbf9d243cb6ee5bdd3fbaab6c2148dae2bfa1ba30ab2f2be03e240a30fe9bc224bf72d8935af7a9bb3fa561b9b227417c3f9d07c8aec29362bf6574b7fb52a3843f5bcd1d130aea27bfcf5bf0e53021b73f9409b3262ca2a23feaa8002bc4f062bfd94733f29e9769bfd9895b83e9d775bf62632c934df110bf71b228d7df70a73f0f5a20786bc0a43fe715a23922db13bfc9ce850cd1d5b73fade4429802a2af3f8578b5bd614a86bf2461d285d602333f39850c9c95a15a3fa8336032c027f23eec6b2c1be263a33f3145959c576db63f13b02aa76459f7be5a0fbaf90db7af3f01529fab399f913f4bc8f1ccc77768bfdcd0b3f17e51f63eb979b0bcb848303f9bd02d595fe5a13fad1d355d9b2bb53f102cd6ad828b0b3f9ff308f2bfd5163fa6b06de1aaaebbbf6efb7ad9fa737cbf4af394e85c05633fc8b5ff8e6e8484bf1d0116383b522c3f4d1056ec9732b7bfc2ff15c7f68ca2bf4f7d5bcd904d643f95da6f32d29d673fdf8a570a1e3e753ff8ce7a310c93233ff04f7d58738da7bf63de6d7cfdc0a4bfeef0770c837006bf1be63b3811e4b7bf7e7d73d0d3acafbf63e4de303c3d863fa031bc0af16130bffde4940211135dbf8f8c00b323ee13bffb1562f4b06da3bf77732785ef62b6bf8985608bdcc620bfda422c316dc1afbf4ec82846878991bf64be1ab6ac366a3f0b45d6c9167018bf73403867e5c720bf43b0ff1a4bd9a1bfedeba12a042eb5bffbc7b93b13b427bfd9123adaad9c16bf18d9ecee3ab5273fd6717e1f7cc928bf706c3025a969a5bf101fa4932b0af7bf8c28cf6b0cb5f73f884dd98811a6cb3fc5ec16917fd39cbf4917a0bf6d08c8bf0236cb083b49c8bf790ae44049368a3f97edf5e77ca4c63fda2d7d1cf93bb03ffd6d0f6d9886aebf6adb94524a336fbf3d0d50fa9247b43fe8a8ebed502430bf13a41366f02fb4bf6959199c2b56e43ff926003b299de2bf394129323aa2abbfc555e71d3ce7cf3f431d69d20638cdbfc0e8d415544d95bfcdf88e5b28dcb03f7dc0302790a8813f436ac0582506b3bfba24d128d374c2bfad77105cb77b8a3f3219c4b02bccc03f89ffcb82abc0d93f6aa537a1f8088e3f60cbf18d57afdabfb0252bcdad2d9ebf37183c05668d553f95e386a556a19c3f388baf08b07c94bf787831cb7ae9e3bf424f097c588ce43f766c149d4c838dbfe5327d2ee755e0bfca9e744ce1cce03f650d7a350f42f33efa3486e677d720bf01defacec87809bfb8ab3cf9829be43f403d557223e3e2bf1b8fe890de85abbf14abd1496f85db3ff591b347a437d9bf3ae2e4ef3991a2bf5f1d892f54c7e3bfcf88de0cd5e6aa3f05949eb2ae19e23f2431e6dfab712f3ffebc26e49a4122bf7e57006311173abf357126d92285d03f0d29996a72b281bfa7c3c4c66aeecfbf2afd7b0b0bebc53f1358bb5747f166bf4ddc4515618bc5bf59d8dc5df610d13f7a4a997a36cacebf1697970995d49abff36b63f5a936bdbfd994a84a8dbfe9bf25606293f166ed3f92c84603ce648ebe5c515dfd622ee4be0f478fffef7f16bf5cc7aa0fed0fdc3f49ec3ae5b16cd9bfbbfec6dd1a1ca5bf2dcd99b6792dbf3f302a96eeec0abdbfbc96922d166981bf1b1aff39afc7c2bf7317f712c9428b3fd0235a162b10c13fc3751974cc7b063fd4dfd10f27721abf05a5adb91a0a29bfce310f7c9e3eac3f108136eab0eb49bf479377c1e5c5abbf05293cd748aaa7bf96f8b654166bdbbfd38cd5803f5ede3fb0760e062fbce23f93bb9e7bb623e1bfc83db97c2f77a9bf2ecf4344bcd9d1beb5be8d9f09c3083f523765a24e85153f5506ba73d8e3d93f97b047127a4ef03fbe84a7309abaf5bf42e3bfd2f5c1ecbf5099334a96d3a4bf45d589c17a76dbbf0573107017d8dbbf528d973a7a7ac5bfe68b74b48d93fdbf3af9f9b80701e6bf9c02a778528b12c0d32dc78049d3d1bfbeb4033de9ceda3f2e4915fc43b2d63fa97e6c96620ecb3fc3b8a75d79fadbbf4013bc12d9a4d2bf0e0d40079fd109c0cf519e7d4cdada3f35d3137d8019f1bfcfc447306305e9bfde672c4512a3c9bf51c6133f32eeb93f1ecd464a907ed43fcf22f1c1f9a7d4bf3625462114b6b3bf852d196854b9e8bfec9f8dd1c6eee43f64fe7868066adfbf3455245e2737be3f857f87390bded9bfec5381d852a5c13f607feb49a4990540d839b0c728c610c05a6859b7ebcb0040504b01022d032d00000000000000210092913db405020000050200000a00000000000000000000008001000000006865616465722e6e7079504b01022d032d000000000000002100b1730cbf10010000100100000c0000000000000000000000800141020000656e636f64696e672e6e7079504b01022d032d000000000000002100a401ee23980a0000980a00000b000000000000000000000080018f030000776569676874732e6e7079504b05060000000003000300ab000000640e00000000');
INSERT INTO public.models VALUES ('066416d6cb4fa2c7fdd18224', '2027-01-02 14:11:55.97049+00', 1, NULL, 'feature_selection', '066416d6ca762fe251cc3c5a', '066416d62e0563061ec8023b', 1, '{"kind":"feature_selection","preset":"recommended","optimizer":{"name":"pso","population":32,"inertia":0.7298,"c1":1.49618,"c2":1.49618,"velocity_limit":0.5},"budget":{"iterations":null,"evaluations":200,"seconds":null,"patience":null,"target_fitness":null},"seed":0,"features":null,"scaler":"standard","class_weight":"none","evaluation":{"method":"cross_validation","folds":2,"test_fraction":null,"baselines":true},"objective":"soft","k":null,"distance":"manhattan","validation":"leave_one_out","screening":100,"seeding":true,"search_rows":2000,"min_features":1,"max_features":null,"keep":[],"size_penalty":0.005}', '{"rows":38,"accuracy":1.0,"interval":[0.8371921167589148,1.0],"interval_method":"Wilson, widened for overlapping folds","balanced_accuracy":1.0,"f1_macro":1.0,"mcc":1.0,"roc_auc":1.0,"classes":[{"label":"setosa","rows":13,"recall":1.0,"precision":1.0},{"label":"versicolor","rows":12,"recall":1.0,"precision":1.0},{"label":"virginica","rows":13,"recall":1.0,"precision":1.0}],"confusion":[[13,0,0],[0,12,0],[0,0,13]],"method":"cross_validation","folds":[{"rows":19,"accuracy":1.0,"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"]},{"rows":19,"accuracy":1.0,"features":["sepal length (cm)","petal length (cm)","petal width (cm)"]}]}', '{"missing_values":[],"letter_case":null,"columns":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","class","site"],"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"],"target":"class","group":null,"ids":[],"reading":{"format":"csv","gzip":false,"encoding":"utf_8","sheet":null,"delimiter":",","decimal":".","header":true,"header_row":1,"data_row":2,"transpose":false}}', '\x504b03042d00000000000000210048799cd2ffffffffffffffff0a0014006865616465722e6e70790100100079010000000000007901000000000000934e554d5059010076007b276465736372273a20277c7531272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a20283234392c292c207d202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a7b22666f726d61745f76657273696f6e223a312c22636c6173736573223a5b227365746f7361222c227665727369636f6c6f72222c2276697267696e696361225d2c226665617475726573223a5b7b226e616d65223a22706574616c206c656e6774682028636d29222c2263617465676f72696573223a6e756c6c7d2c7b226e616d65223a22706574616c2077696474682028636d29222c2263617465676f72696573223a6e756c6c7d5d2c22636c6173736966696572223a7b2264697374616e6365223a226d616e68617474616e222c226b223a6e756c6c2c22636c6173735f77656967687473223a5b312e302c312e302c312e305d7d7d504b03042d00000000000000210040775119ffffffffffffffff0c001400656e636f64696e672e6e707901001000b000000000000000b000000000000000934e554d5059010076007b276465736372273a20273c6638272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a2028332c2032292c207d202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200ad8505e43790d0f4005c2483b5620f43fd2db10de7ad0fb3f6a97b1aa63e6ea3f00000000000012409a9999999999f53f504b03042d000000000000002100fed78220ffffffffffffffff0b001400776569676874732e6e70790100100088000000000000008800000000000000934e554d5059010076007b276465736372273a20273c6634272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a2028322c292c207d2020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200aa04b0240a04b0240504b03042d00000000000000210061c12226ffffffffffffffff08001400726f77732e6e707901001000b001000000000000b001000000000000934e554d5059010076007b276465736372273a20273c6634272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c2032292c207d2020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a9bb8b6bf5a15a1bf9bb8b6bf5a15a1bf9bb8b6bf5a15a1bfcb23b63e694fb0bf8f15bebf3ca182bfbfa1a0bf5a15a1bfd7e791bf5a15a1bf9bb8b6bf5a15a1bfa75bafbf694fb0bf8f15bebf5a15a1bf8f15bebf4bdb91bfd7e791bf3ca182bfa75bafbf5a15a1bf86f9153f9d75933e6c0bf13ed95dd03eafc460be8c139dbe0edd25be34294d3dcb23b63e9d75933e86f9153f9d75933e9e3f073fc41a2d3e343740bda15640becb23b63e9d75933e15a9003e34294d3de8828b3d540c8dbdb5903b3e34294d3d40fb9b3ffc21bd3f58418d3fcf738f3f58418d3f2817253ff7546e3fc139803ff7546e3f2817253f64e4853fdead9e3f64e4853fc139803fdf0e7d3fc139803fdf0e7d3fcf738f3fdf0e7d3fede7ad3fdf0e7d3fede7ad3f64e4853ffc21bd3f0f9b5f3fdead9e3f504b03042d00000000000000210023ca88beffffffffffffffff0a0014006c6162656c732e6e70790100100018010000000000001801000000000000934e554d5059010076007b276465736372273a20273c6934272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c292c207d20202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000002000000020000000200000002000000020000000200000002000000020000000200000002000000020000000200000002000000504b01022d032d00000000000000210048799cd279010000790100000a00000000000000000000008001000000006865616465722e6e7079504b01022d032d00000000000000210040775119b0000000b00000000c00000000000000000000008001b5010000656e636f64696e672e6e7079504b01022d032d000000000000002100fed7822088000000880000000b00000000000000000000008001a3020000776569676874732e6e7079504b01022d032d00000000000000210061c12226b0010000b0010000080000000000000000000000800168030000726f77732e6e7079504b01022d032d00000000000000210023ca88be18010000180100000a00000000000000000000008001520500006c6162656c732e6e7079504b0506000000000500050019010000a60600000000');
INSERT INTO public.models VALUES ('066416d6cc6a9397ba7b60b9', '2027-01-02 14:11:56.042926+00', 1, NULL, 'feature_scaling', '066416d6cb81ee20fd50055c', '066416d62e0563061ec8023b', 1, '{"kind":"feature_scaling","preset":"recommended","optimizer":{"name":"cmaes","population":32,"sigma":0.2,"diagonal_above":100},"budget":{"iterations":null,"evaluations":200,"seconds":null,"patience":null,"target_fitness":null},"seed":0,"features":null,"scaler":"standard","class_weight":"none","evaluation":{"method":"cross_validation","folds":2,"test_fraction":null,"baselines":true},"objective":"soft","k":null,"distance":"manhattan","validation":"leave_one_out","screening":100,"seeding":true,"search_rows":2000}', '{"rows":38,"accuracy":1.0,"interval":[0.8371921167589148,1.0],"interval_method":"Wilson, widened for overlapping folds","balanced_accuracy":1.0,"f1_macro":1.0,"mcc":1.0,"roc_auc":1.0,"classes":[{"label":"setosa","rows":13,"recall":1.0,"precision":1.0},{"label":"versicolor","rows":12,"recall":1.0,"precision":1.0},{"label":"virginica","rows":13,"recall":1.0,"precision":1.0}],"confusion":[[13,0,0],[0,12,0],[0,0,13]],"method":"cross_validation","folds":[{"rows":19,"accuracy":1.0,"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"]},{"rows":19,"accuracy":1.0,"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"]}]}', '{"missing_values":[],"letter_case":null,"columns":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","class","site"],"features":["sepal length (cm)","sepal width (cm)","petal length (cm)","petal width (cm)","site"],"target":"class","group":null,"ids":[],"reading":{"format":"csv","gzip":false,"encoding":"utf_8","sheet":null,"delimiter":",","decimal":".","header":true,"header_row":1,"data_row":2,"transpose":false}}', '\x504b03042d00000000000000210013721b77ffffffffffffffff0a0014006865616465722e6e70790100100033020000000000003302000000000000934e554d5059010076007b276465736372273a20277c7531272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a20283433352c292c207d202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a7b22666f726d61745f76657273696f6e223a312c22636c6173736573223a5b227365746f7361222c227665727369636f6c6f72222c2276697267696e696361225d2c226665617475726573223a5b7b226e616d65223a22736570616c206c656e6774682028636d29222c2263617465676f72696573223a6e756c6c7d2c7b226e616d65223a22736570616c2077696474682028636d29222c2263617465676f72696573223a6e756c6c7d2c7b226e616d65223a22706574616c206c656e6774682028636d29222c2263617465676f72696573223a6e756c6c7d2c7b226e616d65223a22706574616c2077696474682028636d29222c2263617465676f72696573223a6e756c6c7d2c7b226e616d65223a2273697465222c2263617465676f72696573223a5b224f736c6f222c225ac3bc72696368225d7d5d2c22636c6173736966696572223a7b2264697374616e6365223a226d616e68617474616e222c226b223a6e756c6c2c22636c6173735f77656967687473223a5b302e393734333538393734333538393734332c312e303535353535353535353535353535362c302e393734333538393734333538393734335d7d7d504b03042d000000000000002100b1730cbfffffffffffffffff0c001400656e636f64696e672e6e70790100100010010000000000001001000000000000934e554d5059010076007b276465736372273a20273c6638272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a2028332c2036292c207d202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a9276ac401869174028afa1bc86f20840d8505e43790d0f4005c2483b5620f43f000000000000e03f000000000000e03fad8f909928b8e63f4ca7b01c7eeadc3fd2db10de7ad0fb3f6a97b1aa63e6ea3f000000000000f03f000000000000f03f0000000000001740cdcccccccccc084000000000000012409a9999999999f53f000000000000e03f000000000000e03f504b03042d000000000000002100442abcddffffffffffffffff0b001400776569676874732e6e70790100100098000000000000009800000000000000934e554d5059010076007b276465736372273a20273c6634272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a2028362c292c207d2020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a6afed93f7b3c4e3e8c3efb3f6b07094051782c3d51782c3d504b03042d00000000000000210071904621ffffffffffffffff08001400726f77732e6e70790100100010040000000000001004000000000000934e554d5059010076007b276465736372273a20273c6634272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c2036292c207d2020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a80b087bf8e34583f9bb8b6bf5a15a1bf000000bf0000003fd7b799bfd96e883f9bb8b6bf5a15a1bf0000003f000000bff0f102c08e84f7be9bb8b6bf5a15a1bf000000bf0000003f85c6bdbf473286becb23b63e694fb0bf0000003f000000bff73423bf8e6cdd3f8f15bebf3ca182bf000000bf0000003ff73423bf6b8b1f3fbfa1a0bf5a15a1bf0000003f000000bf85c6bdbf6b8b1f3fd7e791bf5a15a1bf000000bf0000003f53526bbf6b8b1f3f9bb8b6bf5a15a1bf0000003f000000bf53526bbfd90a0b40a75bafbf694fb0bf000000bf0000003f934cfebe8e34583f8f15bebf5a15a1bf0000003f000000bfd7b799bf8e34583f8f15bebf4bdb91bf000000bf0000003f80b087bffc17c13fd7e791bf3ca182bf0000003f000000bfa54347bf6bc3a43fa75bafbf5a15a1bf000000bf0000003f9bd3bc3ffdff26bd86f9153f9d75933e0000003f000000bf244f213f8ec4cd3e6c0bf13ed95dd03e000000bf0000003fd7b799bf226d1ec0afc460be8c139dbe0000003f000000bf382fb6be8e84f7be0edd25be34294d3d000000bf0000003fed80fa3e901802c0cb23b63e9d75933e0000003f000000bf244f213f6a33afbf86f9153f9d75933e000000bf0000003f44ccaa3f6a6b34bf9e3f073fc41a2d3e0000003f000000bf934cfebefc87cbbf343740bda15640be000000bf0000003ff73423bf473286becb23b63e9d75933e0000003f000000bf382fb6be473286be15a9003e34294d3d000000bf0000003f04d297bdd9de92bfe8828b3d540c8dbd0000003f000000bfb9235cbe8e84f7beb5903b3e34294d3d000000bf0000003f244f213f8ec4cd3e40fb9b3ffc21bd3f0000003f000000bf806c693f473286be58418d3fcf738f3f000000bf0000003feec4983f6a33afbf58418d3f2817253f0000003f000000bf44ccaa3f473286bef7546e3fc139803f000000bf0000003f806c693f473286bef7546e3f2817253f0000003f000000bf9bd3bc3f8fe4383e64e4853fdead9e3f000000bf0000003feec4983f8ec4cd3e64e4853fc139803f0000003f000000bfd25d453f6a6b34bfdf0e7d3fc139803f000000bf0000003fd25d453f6a6b34bfdf0e7d3fcf738f3f0000003f000000bf244f213f6b8b1f3fdf0e7d3fede7ad3f000000bf0000003feec4983ffdff26bddf0e7d3fede7ad3f0000003f000000bfeec4983f8ec4cd3e64e4853ffc21bd3f000000bf0000003fed80fa3e6b8b1f3f0f9b5f3fdead9e3f0000003f000000bf504b03042d00000000000000210023ca88beffffffffffffffff0a0014006c6162656c732e6e70790100100018010000000000001801000000000000934e554d5059010076007b276465736372273a20273c6934272c2027666f727472616e5f6f72646572273a2046616c73652c20277368617065273a202833382c292c207d20202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020202020200a0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000001000000010000000100000001000000010000000100000001000000010000000100000001000000010000000100000002000000020000000200000002000000020000000200000002000000020000000200000002000000020000000200000002000000504b01022d032d00000000000000210013721b7733020000330200000a00000000000000000000008001000000006865616465722e6e7079504b01022d032d000000000000002100b1730cbf10010000100100000c000000000000000000000080016f020000656e636f64696e672e6e7079504b01022d032d000000000000002100442abcdd98000000980000000b00000000000000000000008001bd030000776569676874732e6e7079504b01022d032d000000000000002100719046211004000010040000080000000000000000000000800192040000726f77732e6e7079504b01022d032d00000000000000210023ca88be18010000180100000a00000000000000000000008001dc0800006c6162656c732e6e7079504b0506000000000500050019010000300a00000000');
INSERT INTO public.runs VALUES ('066416d6ccc2391968f6ed4d', '000000000000000000000004', '2027-01-02 14:11:56.480052+00', '{"dataset_id":"066416d62e0563061ec8023b","optimizer":"gwo","repeat":1,"seed":1654615998,"fitness":0.08998008372604488,"evaluations":200,"iterations":7,"seconds":0.0010394810001344013,"stopped_by":"evaluations","training_accuracy":null,"selected_features":5,"held_out_accuracy":1.0,"held_out_balanced_accuracy":1.0,"held_out_features":5.0,"fold_accuracies":[1.0,1.0],"baselines":{}}');
INSERT INTO public.runs VALUES ('066416d6ccc2391968f6ed4d', '000000000000000000000003', '2027-01-02 14:11:56.480057+00', '{"dataset_id":"066416d62e0563061ec8023b","optimizer":"gwo","repeat":2,"seed":1806341205,"fitness":0.08972527451992005,"evaluations":200,"iterations":7,"seconds":0.0025022139998327475,"stopped_by":"evaluations","training_accuracy":null,"selected_features":5,"held_out_accuracy":0.9736842105263158,"held_out_balanced_accuracy":0.9722222222222222,"held_out_features":5.0,"fold_accuracies":[1.0,0.9473684210526315],"baselines":{}}');
INSERT INTO public.runs VALUES ('066416d6ccc2391968f6ed4d', '000000000000000000000002', '2027-01-02 14:11:56.480058+00', '{"dataset_id":"066416d62e0563061ec8023b","optimizer":"pso","repeat":1,"seed":1654615998,"fitness":0.09244680904199845,"evaluations":200,"iterations":7,"seconds":0.000999281000076735,"stopped_by":"evaluations","training_accuracy":null,"selected_features":5,"held_out_accuracy":1.0,"held_out_balanced_accuracy":1.0,"held_out_features":4.5,"fold_accuracies":[1.0,1.0],"baselines":{}}');
INSERT INTO public.runs VALUES ('066416d6ccc2391968f6ed4d', '000000000000000000000001', '2027-01-02 14:11:56.480059+00', '{"dataset_id":"066416d62e0563061ec8023b","optimizer":"pso","repeat":2,"seed":1806341205,"fitness":0.09614034538753874,"evaluations":200,"iterations":7,"seconds":0.0009524209999653976,"stopped_by":"evaluations","training_accuracy":null,"selected_features":5,"held_out_accuracy":1.0,"held_out_balanced_accuracy":1.0,"held_out_features":5.0,"fold_accuracies":[1.0,1.0],"baselines":{}}');
INSERT INTO public.studies VALUES ('066416d6ccc2391968f6ed4d', NULL, 'feature_scaling', '[{"id":"066416d62e0563061ec8023b","name":"table.csv","sha256":"622caf01d5c68f7d6621de9f1079ab67d307d256629006b35f868258a239228d"}]', '["gwo","pso"]', 2, '{"kind":"feature_scaling","preset":"recommended","budget":{"iterations":null,"evaluations":200,"seconds":null,"patience":null,"target_fitness":null},"seed":0,"features":null,"scaler":null,"class_weight":null,"evaluation":{"method":"cross_validation","folds":2,"test_fraction":null,"baselines":false},"hidden":null,"activation":null,"loss":null,"weight_bound":null,"weight_decay":null,"refine":null,"objective":null,"k":null,"distance":null,"validation":null,"screening":null,"seeding":false,"search_rows":null,"min_features":null,"max_features":null,"keep":null,"size_penalty":null,"optimizers":[{"name":"gwo","population":32,"a":2.0,"label":null},{"name":"pso","population":32,"inertia":0.7298,"c1":1.49618,"c2":1.49618,"velocity_limit":0.5,"label":null}],"repeats":2}', '[{"dataset_id":"066416d62e0563061ec8023b","optimizer":"gwo","settings":{"kind":"feature_scaling","preset":"recommended","optimizer":{"name":"gwo","population":32,"a":2.0},"budget":{"iterations":null,"evaluations":200,"seconds":null,"patience":null,"target_fitness":null},"seed":1654615998,"features":null,"scaler":"standard","class_weight":"none","evaluation":{"method":"cross_validation","folds":2,"test_fraction":null,"baselines":false},"objective":"soft","k":null,"distance":"manhattan","validation":"leave_one_out","screening":100,"seeding":false,"search_rows":2000}},{"dataset_id":"066416d62e0563061ec8023b","optimizer":"pso","settings":{"kind":"feature_scaling","preset":"recommended","optimizer":{"name":"pso","population":32,"inertia":0.7298,"c1":1.49618,"c2":1.49618,"velocity_limit":0.5},"budget":{"iterations":null,"evaluations":200,"seconds":null,"patience":null,"target_fitness":null},"seed":1654615998,"features":null,"scaler":"standard","class_weight":"none","evaluation":{"method":"cross_validation","folds":2,"test_fraction":null,"baselines":false},"objective":"soft","k":null,"distance":"manhattan","validation":"leave_one_out","screening":100,"seeding":false,"search_rows":2000}}]', '{"summary":[{"dataset_id":"066416d62e0563061ec8023b","optimizer":"gwo","runs":2,"fitness":{"mean":0.08985267912298246,"std":0.000180177317559631,"median":0.08985267912298246,"min":0.08972527451992005,"max":0.08998008372604488},"held_out_accuracy":{"mean":0.986842105263158,"std":0.01860807318911965,"median":0.986842105263158,"min":0.9736842105263158,"max":1.0},"held_out_balanced_accuracy":{"mean":0.9861111111111112,"std":0.019641855032959663,"median":0.9861111111111112,"min":0.9722222222222222,"max":1.0},"training_accuracy":null,"selected_features":{"mean":5.0,"std":0.0,"median":5.0,"min":5.0,"max":5.0},"held_out_features":{"mean":5.0,"std":0.0,"median":5.0,"min":5.0,"max":5.0},"evaluations":{"mean":200.0,"std":0.0,"median":200.0,"min":200.0,"max":200.0},"seconds":{"mean":0.0017708474999835744,"std":0.0010343084231520408,"median":0.0017708474999835744,"min":0.0010394810001344013,"max":0.0025022139998327475},"baselines":{}},{"dataset_id":"066416d62e0563061ec8023b","optimizer":"pso","runs":2,"fitness":{"mean":0.0942935772147686,"std":0.002611724596490517,"median":0.0942935772147686,"min":0.09244680904199845,"max":0.09614034538753874},"held_out_accuracy":{"mean":1.0,"std":0.0,"median":1.0,"min":1.0,"max":1.0},"held_out_balanced_accuracy":{"mean":1.0,"std":0.0,"median":1.0,"min":1.0,"max":1.0},"training_accuracy":null,"selected_features":{"mean":5.0,"std":0.0,"median":5.0,"min":5.0,"max":5.0},"held_out_features":{"mean":4.75,"std":0.3535533905932738,"median":4.75,"min":4.5,"max":5.0},"evaluations":{"mean":200.0,"std":0.0,"median":200.0,"min":200.0,"max":200.0},"seconds":{"mean":0.0009758510000210663,"std":0.00003313502384512897,"median":0.0009758510000210663,"min":0.0009524209999653976,"max":0.000999281000076735},"baselines":{}}],"comparisons":[{"dataset_id":"066416d62e0563061ec8023b","a":"gwo","b":"pso","measure":"fitness","test":"wilcoxon","repeats":2,"p_value":0.5,"p_adjusted":0.5,"effect":-1.0,"better":null,"reason":null},{"dataset_id":"066416d62e0563061ec8023b","a":"gwo","b":"pso","measure":"held_out_accuracy","test":"nadeau_bengio","repeats":2,"p_value":0.6850376424708257,"p_adjusted":0.6850376424708257,"effect":-0.013157894737,"better":null,"reason":null}],"rankings":[{"measure":"fitness","datasets":1,"mean_ranks":{"gwo":1.0,"pso":2.0},"p_value":null,"reason":"Friedman''s test needs at least two datasets and three optimizers."},{"measure":"held_out_accuracy","datasets":1,"mean_ranks":{"pso":1.0,"gwo":2.0},"p_value":null,"reason":"Friedman''s test needs at least two datasets and three optimizers."}],"warnings":["With 2 optimizers, a difference in fitness takes 6 repeats to be significant."]}', '{"items":[{"dataset_id":"066416d62e0563061ec8023b","optimizer":"gwo","evaluations":[32,34,35,37,39,40,42,44,46,47,49,51,52,54,56,57,59,61,63,64,66,68,69,71,73,74,76,78,80,81,83,85,86,88,90,91,93,95,96,98,100,102,103,105,107,108,110,112,113,115,117,119,120,122,124,125,127,129,130,132,134,136,137,139,141,142,144,146,147,149,151,152,154,156,158,159,161,163,164,166,168,169,171,173,175,176,178,180,181,183,185,186,188,190,192,193,195,197,198,200],"lower_quartile":[0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09605154044757079,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09445238916952935,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09195561155065121,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.09047668466133196,0.0898089359077677,0.0898089359077677,0.0898089359077677,0.0898089359077677,0.0898089359077677,0.08978897682145126],"median":[0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09763329947130955,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.09656719861928192,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.0920480597657063,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.09064387300994928,0.08989259729561536,0.08989259729561536,0.08989259729561536,0.08989259729561536,0.08989259729561536,0.08985267912298246],"upper_quartile":[0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09921505849504833,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.09868200806903452,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0921405079807614,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.0908110613585666,0.08997625868346301,0.08997625868346301,0.08997625868346301,0.08997625868346301,0.08997625868346301,0.08991638142451366]},{"dataset_id":"066416d62e0563061ec8023b","optimizer":"pso","evaluations":[32,34,35,37,39,40,42,44,46,47,49,51,52,54,56,57,59,61,63,64,66,68,69,71,73,74,76,78,80,81,83,85,86,88,90,91,93,95,96,98,100,102,103,105,107,108,110,112,113,115,117,119,120,122,124,125,127,129,130,132,134,136,137,139,141,142,144,146,147,149,151,152,154,156,158,159,161,163,164,166,168,169,171,173,175,176,178,180,181,183,185,186,188,190,192,193,195,197,198,200],"lower_quartile":[0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.12495284709847876,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.1083618106678459,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10256344811935968,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.10012317217687035,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.0980438605339799,0.09661609819246857,0.09661609819246857,0.09661609819246857,0.09661609819246857,0.09661609819246857,0.09337019312838352],"median":[0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.14084927533383984,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1121287162217043,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.1026397964048735,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.10091114806252885,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0986012645121138,0.0970918509973984,0.0970918509973984,0.0970918509973984,0.0970918509973984,0.0970918509973984,0.0942935772147686],"upper_quartile":[0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.15674570356920092,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.11589562177556269,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10271614469038733,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.10169912394818735,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09915866849024771,0.09756760380232822,0.09756760380232822,0.09756760380232822,0.09756760380232822,0.09756760380232822,0.09521696130115367]}]}');
INSERT INTO public.task_totals VALUES ('job', 'succeeded', 60, 1, 10.204303, 0.6480862640000851, 600);
INSERT INTO public.task_totals VALUES ('job', 'succeeded', 0.1, 2, 0.117604, 0.05075797400013471, 1200);
INSERT INTO public.task_totals VALUES ('study', 'succeeded', 0.5, 1, 0.415446, 0.08465956499867389, 2400);
INSERT INTO public.tasks VALUES ('066416d62e879df3024b3bb1', '2027-01-02 14:11:45.695664+00', 'job', 'succeeded', NULL, NULL, '2027-01-02 14:11:55.182086+00', '2027-01-02 14:11:55.899967+00', 3, 1, 3, 3, 0.6480862640000851, 600, NULL, 0, '0.1.0', NULL, NULL);
INSERT INTO public.tasks VALUES ('066416d6ca762fe251cc3c5a', '2027-01-02 14:11:55.914824+00', 'job', 'succeeded', NULL, NULL, '2027-01-02 14:11:55.930544+00', '2027-01-02 14:11:55.971461+00', 3, 3, 3, 3, 0.024140814000020328, 600, NULL, 0, '0.1.0', NULL, NULL);
INSERT INTO public.tasks VALUES ('066416d6cb81ee20fd50055c', '2027-01-02 14:11:55.983363+00', 'job', 'succeeded', NULL, NULL, '2027-01-02 14:11:55.997905+00', '2027-01-02 14:11:56.04433+00', 3, 3, 3, 3, 0.02661716000011438, 600, NULL, 0, '0.1.0', NULL, NULL);
INSERT INTO public.tasks VALUES ('066416d6ccc2391968f6ed4d', '2027-01-02 14:11:56.065371+00', 'study', 'succeeded', NULL, NULL, '2027-01-02 14:11:56.084028+00', '2027-01-02 14:11:56.480817+00', 12, 12, 12, 12, 0.08465956499867389, 2400, NULL, 0, '0.1.0', NULL, NULL);
INSERT INTO public.tasks VALUES ('066416d6d4c0bde9e32d0ee3', '2027-01-02 14:11:56.589265+00', 'job', 'queued', NULL, NULL, NULL, NULL, 3, 3, 0, 0, 0, 0, NULL, 0, NULL, NULL, NULL);
ALTER TABLE ONLY dbos.application_versions
    ADD CONSTRAINT application_versions_pkey PRIMARY KEY (version_id);
ALTER TABLE ONLY dbos.application_versions
    ADD CONSTRAINT application_versions_version_name_key UNIQUE (version_name);
ALTER TABLE ONLY dbos.dbos_migrations
    ADD CONSTRAINT dbos_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY dbos.durable_object_state
    ADD CONSTRAINT durable_object_state_pkey PRIMARY KEY (application_name, object_name, object_id, key);
ALTER TABLE ONLY dbos.event_dispatch_kv
    ADD CONSTRAINT event_dispatch_kv_pkey PRIMARY KEY (service_name, workflow_fn_name, key);
ALTER TABLE ONLY dbos.external_objects
    ADD CONSTRAINT external_objects_pkey PRIMARY KEY (store_id, object_key);
ALTER TABLE ONLY dbos.notifications
    ADD CONSTRAINT notifications_pkey PRIMARY KEY (message_uuid);
ALTER TABLE ONLY dbos.operation_outputs
    ADD CONSTRAINT operation_outputs_pkey PRIMARY KEY (workflow_uuid, function_id);
ALTER TABLE ONLY dbos.queues
    ADD CONSTRAINT queues_name_key UNIQUE (name);
ALTER TABLE ONLY dbos.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (queue_id);
ALTER TABLE ONLY dbos.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (workflow_uuid, key, "offset");
ALTER TABLE ONLY dbos.workflow_events_history
    ADD CONSTRAINT workflow_events_history_pkey PRIMARY KEY (workflow_uuid, function_id, key);
ALTER TABLE ONLY dbos.workflow_events
    ADD CONSTRAINT workflow_events_pkey PRIMARY KEY (workflow_uuid, key);
ALTER TABLE ONLY dbos.workflow_input
    ADD CONSTRAINT workflow_input_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY dbos.workflow_output
    ADD CONSTRAINT workflow_output_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY dbos.workflow_schedules
    ADD CONSTRAINT workflow_schedules_pkey PRIMARY KEY (schedule_id);
ALTER TABLE ONLY dbos.workflow_schedules
    ADD CONSTRAINT workflow_schedules_schedule_name_key UNIQUE (schedule_name);
ALTER TABLE ONLY dbos.workflow_status
    ADD CONSTRAINT workflow_status_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.aliases
    ADD CONSTRAINT pk_aliases PRIMARY KEY (id);
ALTER TABLE ONLY public.dataset_holds
    ADD CONSTRAINT pk_dataset_holds PRIMARY KEY (task_id, dataset_id);
ALTER TABLE ONLY public.dataset_parts
    ADD CONSTRAINT pk_dataset_parts PRIMARY KEY (dataset_id, number);
ALTER TABLE ONLY public.datasets
    ADD CONSTRAINT pk_datasets PRIMARY KEY (id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT pk_deliveries PRIMARY KEY (id);
ALTER TABLE ONLY public.fits
    ADD CONSTRAINT pk_fits PRIMARY KEY (task_id, number);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT pk_jobs PRIMARY KEY (id);
ALTER TABLE ONLY public.models
    ADD CONSTRAINT pk_models PRIMARY KEY (id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT pk_runs PRIMARY KEY (study_id, id);
ALTER TABLE ONLY public.studies
    ADD CONSTRAINT pk_studies PRIMARY KEY (id);
ALTER TABLE ONLY public.task_totals
    ADD CONSTRAINT pk_task_totals PRIMARY KEY (type, status, within_seconds);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT pk_tasks PRIMARY KEY (id);
ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT pk_webhooks PRIMARY KEY (id);
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT pk_workers PRIMARY KEY (id);
ALTER TABLE ONLY public.aliases
    ADD CONSTRAINT uq_aliases_name UNIQUE (name);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT uq_tasks_type_idempotency_key UNIQUE (type, idempotency_key);
CREATE INDEX idx_application_versions_owner_timestamp ON dbos.application_versions USING btree (application_name, version_timestamp DESC);
CREATE INDEX idx_application_versions_timestamp ON dbos.application_versions USING btree (version_timestamp DESC);
CREATE INDEX idx_external_objects_store_created_at ON dbos.external_objects USING btree (store_id, created_at);
CREATE INDEX idx_operation_outputs_completed_at_function_name_v2 ON dbos.operation_outputs USING btree (completed_at_epoch_ms, function_name) INCLUDE (application_name);
CREATE INDEX idx_operation_outputs_retention ON dbos.operation_outputs USING btree (retention_timestamp);
CREATE INDEX idx_workflow_input_retention ON dbos.workflow_input USING btree (retention_timestamp);
CREATE INDEX idx_workflow_output_retention ON dbos.workflow_output USING btree (retention_timestamp);
CREATE INDEX idx_workflow_status_archive_pending ON dbos.workflow_status USING btree (application_name, completed_at, workflow_uuid) WHERE (archive_pending IS TRUE);
CREATE INDEX idx_workflow_status_attributes ON dbos.workflow_status USING gin (attributes) WHERE (attributes IS NOT NULL);
CREATE INDEX idx_workflow_status_completed_at ON dbos.workflow_status USING btree (completed_at) WHERE (completed_at IS NOT NULL);
CREATE INDEX idx_workflow_status_deadline_v2 ON dbos.workflow_status USING btree (workflow_deadline_epoch_ms) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text, 'DELAYED'::text, 'SUSPENDED'::text])) AND (workflow_deadline_epoch_ms IS NOT NULL));
CREATE INDEX idx_workflow_status_delayed ON dbos.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'DELAYED'::text);
CREATE INDEX idx_workflow_status_failed ON dbos.workflow_status USING btree (status, created_at) WHERE (status = ANY (ARRAY['ERROR'::text, 'CANCELLED'::text, 'MAX_RECOVERY_ATTEMPTS_EXCEEDED'::text]));
CREATE INDEX idx_workflow_status_forked_from ON dbos.workflow_status USING btree (forked_from) WHERE (forked_from IS NOT NULL);
CREATE INDEX idx_workflow_status_in_flight_v2 ON dbos.workflow_status USING btree (queue_name, status, priority, created_at) INCLUDE (application_name) WHERE (status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text]));
CREATE INDEX idx_workflow_status_object ON dbos.workflow_status USING btree (object_name, created_at) INCLUDE (application_name) WHERE (object_name IS NOT NULL);
CREATE INDEX idx_workflow_status_object_id ON dbos.workflow_status USING btree (object_id, created_at) INCLUDE (application_name) WHERE (object_id IS NOT NULL);
CREATE INDEX idx_workflow_status_parent_workflow_id ON dbos.workflow_status USING btree (parent_workflow_id) WHERE (parent_workflow_id IS NOT NULL);
CREATE INDEX idx_workflow_status_partition_dequeue_v3 ON dbos.workflow_status USING btree (queue_name, status, queue_partition_key, priority, created_at, workflow_uuid) INCLUDE (application_name) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text])) AND (queue_partition_key IS NOT NULL));
CREATE INDEX idx_workflow_status_pending ON dbos.workflow_status USING btree (created_at) WHERE (status = 'PENDING'::text);
CREATE INDEX idx_workflow_status_rate_limited ON dbos.workflow_status USING btree (queue_name, started_at_epoch_ms) WHERE (rate_limited = true);
CREATE INDEX idx_workflow_status_schedule_name ON dbos.workflow_status USING btree (schedule_name) WHERE (schedule_name IS NOT NULL);
CREATE INDEX idx_workflow_status_started_at ON dbos.workflow_status USING btree (started_at_epoch_ms) WHERE (started_at_epoch_ms IS NOT NULL);
CREATE INDEX idx_workflow_status_suspended ON dbos.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'SUSPENDED'::text);
CREATE INDEX idx_workflow_topic ON dbos.notifications USING btree (destination_uuid, topic);
CREATE UNIQUE INDEX uq_application_versions_owner_version ON dbos.application_versions USING btree (application_name, version_name) WHERE (application_name IS NOT NULL);
CREATE UNIQUE INDEX uq_application_versions_unclaimed_version ON dbos.application_versions USING btree (version_name) WHERE (application_name IS NULL);
CREATE UNIQUE INDEX uq_workflow_status_dedup_id ON dbos.workflow_status USING btree (queue_name, deduplication_id) WHERE (deduplication_id IS NOT NULL);
CREATE INDEX workflow_status_created_at_index ON dbos.workflow_status USING btree (created_at);
CREATE INDEX ix_aliases_model_id ON public.aliases USING btree (model_id);
CREATE INDEX ix_deliveries_created_at ON public.deliveries USING btree (created_at);
CREATE INDEX ix_deliveries_due_at ON public.deliveries USING btree (due_at);
CREATE INDEX ix_deliveries_webhook_id_id ON public.deliveries USING btree (webhook_id, id);
CREATE INDEX ix_jobs_dataset_id_id ON public.jobs USING btree (dataset_id, id);
CREATE INDEX ix_jobs_kind_id ON public.jobs USING btree (kind, id);
CREATE INDEX ix_jobs_model_id ON public.jobs USING btree (model_id);
CREATE INDEX ix_models_dataset_id_id ON public.models USING btree (dataset_id, id);
CREATE INDEX ix_models_kind_id ON public.models USING btree (kind, id);
CREATE INDEX ix_studies_kind_id ON public.studies USING btree (kind, id);
CREATE INDEX ix_tasks_status_id ON public.tasks USING btree (status, id);
CREATE TRIGGER dbos_notifications_trigger AFTER INSERT ON dbos.notifications FOR EACH ROW EXECUTE FUNCTION dbos.notifications_function();
ALTER TABLE ONLY dbos.notifications
    ADD CONSTRAINT notifications_destination_uuid_fkey FOREIGN KEY (destination_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.streams
    ADD CONSTRAINT streams_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.workflow_events_history
    ADD CONSTRAINT workflow_events_history_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.workflow_events
    ADD CONSTRAINT workflow_events_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY public.aliases
    ADD CONSTRAINT fk_aliases_model_id FOREIGN KEY (model_id) REFERENCES public.models(id);
ALTER TABLE ONLY public.dataset_holds
    ADD CONSTRAINT fk_dataset_holds_dataset_id FOREIGN KEY (dataset_id) REFERENCES public.datasets(id);
ALTER TABLE ONLY public.dataset_holds
    ADD CONSTRAINT fk_dataset_holds_task_id FOREIGN KEY (task_id) REFERENCES public.tasks(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dataset_parts
    ADD CONSTRAINT fk_dataset_parts_dataset_id FOREIGN KEY (dataset_id) REFERENCES public.datasets(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT fk_deliveries_webhook_id FOREIGN KEY (webhook_id) REFERENCES public.webhooks(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.fits
    ADD CONSTRAINT fk_fits_task_id FOREIGN KEY (task_id) REFERENCES public.tasks(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT fk_jobs_id FOREIGN KEY (id) REFERENCES public.tasks(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT fk_jobs_model_id FOREIGN KEY (model_id) REFERENCES public.models(id) ON DELETE SET NULL;
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT fk_runs_study_id FOREIGN KEY (study_id) REFERENCES public.studies(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.studies
    ADD CONSTRAINT fk_studies_id FOREIGN KEY (id) REFERENCES public.tasks(id) ON DELETE CASCADE;

